import { chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { query } from './postgres.ts';
import { waitUntil } from './processes.ts';

/** Makes a running server offer TLS with `cert` and `key`. Clients that do not request TLS are unaffected. */
export async function enablePostgresTls(serverUrl: string, { cert, key }) {
  const [{ data_directory: directory }] = await query(serverUrl, 'show data_directory');
  const { uid, gid } = statSync(directory);
  for (const [name, pem] of Object.entries({ 'server.crt': cert, 'server.key': key })) {
    writeFileSync(join(directory, name), pem, { mode: 0o600 });
    chownSync(join(directory, name), uid, gid);
  }
  await query(serverUrl, 'alter system set ssl = on');
  await query(serverUrl, 'select pg_reload_conf()');
  await waitUntil('PostgreSQL to offer TLS', () => query(`${serverUrl}?sslmode=no-verify`, 'select 1'));
}
