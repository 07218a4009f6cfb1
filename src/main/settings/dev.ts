import { createReader } from './environment.ts';
import { parsePort, parseText } from './parsers.ts';

interface DevTemporalSettings {
  port: number;
  uiPort: number;
  namespace: string;
}

/** Reads the settings of the Temporal server that `payhook dev` starts. Returns undefined if TEMPORAL_ADDRESS is set. */
export function readDevTemporalSettings(env: NodeJS.ProcessEnv): DevTemporalSettings | undefined {
  const { read, readOptional } = createReader(env);
  if (readOptional('TEMPORAL_ADDRESS', parseText)) return undefined;
  return {
    port: read('PAYHOOK_TEMPORAL_PORT', parsePort, '7233'),
    uiPort: read('PAYHOOK_TEMPORAL_UI_PORT', parsePort, '8233'),
    namespace: read('TEMPORAL_NAMESPACE', parseText, 'default'),
  };
}
