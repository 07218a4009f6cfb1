import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServerDirectory, query } from './postgres.ts';
import { findFreePort, findProgram, waitUntil } from './processes.ts';

export const findPgBouncer = () => findProgram('pgbouncer', ['/usr/sbin']);

/** Starts PgBouncer on loopback with its default settings, and returns the URL that reaches `databaseUrl` through it. */
export async function startPgBouncer(databaseUrl: string, poolMode: 'session' | 'transaction') {
  const { directory, spawnOptions } = createServerDirectory('pgbouncer');
  const target = new URL(databaseUrl);
  const port = await findFreePort();
  const password = 'pooler-password';
  const configLines = [
    '[databases]',
    `${target.pathname.slice(1)} = host=${target.hostname} port=${target.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_file = users.txt',
    `pool_mode = ${poolMode}`,
  ];
  writeFileSync(join(directory, 'pgbouncer.ini'), `${configLines.join('\n')}\n`);
  writeFileSync(join(directory, 'users.txt'), `"${target.username}" "${password}"\n`);

  const server = spawn(findPgBouncer(), ['pgbouncer.ini'], spawnOptions);
  const exit = once(server, 'exit');
  const url = Object.assign(new URL(databaseUrl), { port, password }).href;
  await waitUntil('PgBouncer', () => query(url, 'select 1'));
  return {
    url,
    async [Symbol.asyncDispose]() {
      server.kill('SIGKILL');
      await exit;
      rmSync(directory, { recursive: true });
    },
  };
}
