import { homedir } from 'node:os';
import { normalizeEnvValue } from './environment.ts';

/** Expands a leading `~`, since a path from an env file has not been through a shell. */
export const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir);

export const getDataDirectory = (env: NodeJS.ProcessEnv): string =>
  expandHome(normalizeEnvValue(env.PAYHOOK_DATA_DIR) ?? '.payhook');
