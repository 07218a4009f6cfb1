import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateKey } from '../../services/keys.ts';

/** The keys that `payhook dev` generates once and stores in its data directory. Environment variables override them. */
interface DevKeys {
  operatorKey: string;
  encryptionKey: string;
  demoKey: string;
}

export function loadOrCreateKeys(dataDir: string): DevKeys {
  const file = join(dataDir, 'keys.json');
  if (!existsSync(file)) {
    const keys: DevKeys = {
      operatorKey: generateKey('operator'),
      encryptionKey: randomBytes(32).toString('base64'),
      demoKey: generateKey('merchant'),
    };
    // Flushed before first use, so that a crash cannot lose a key that has encrypted data.
    writeFileSync(`${file}.new`, JSON.stringify(keys, null, 2), { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  }
  return JSON.parse(readFileSync(file, 'utf8'));
}
