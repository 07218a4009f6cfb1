import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The URL and key with which client commands reach the last `payhook dev` that ran on a data directory. */
export interface DevSession {
  url: string;
  operatorKey: string;
}

const getSessionPath = (dataDir: string) => join(dataDir, 'dev.json');

export function saveDevSession(dataDir: string, session: DevSession): void {
  writeFileSync(getSessionPath(dataDir), JSON.stringify(session), { mode: 0o600 });
}

export function findDevSession(dataDir: string): DevSession | undefined {
  try {
    return JSON.parse(readFileSync(getSessionPath(dataDir), 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
