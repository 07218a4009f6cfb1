import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { findFreePort, findProgram, waitUntil } from './processes.ts';

const DEBIAN_DIRECTORY = '/usr/lib/postgresql';
/** Only the superuser needs no password, so that tests can authenticate other roles. */
const HOST_BASED_AUTHENTICATION = 'host all payhook 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n';

export function findPostgres(program = 'postgres') {
  const versions = existsSync(DEBIAN_DIRECTORY) ? readdirSync(DEBIAN_DIRECTORY).sort().reverse() : [];
  return findProgram(
    program,
    versions.map((version) => join(DEBIAN_DIRECTORY, version, 'bin')),
  );
}

export async function query(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** Creates an empty database, and returns its URL. `options` are those of `create database`. */
export async function createDatabase(serverUrl: string, options = ''): Promise<string> {
  const name = `payhook_${randomUUID().replaceAll('-', '')}`;
  await query(serverUrl, `create database ${name} ${options}`);
  return Object.assign(new URL(serverUrl), { pathname: name }).href;
}

/** Creates a directory for PostgreSQL or PgBouncer, and returns it with the options that spawn a program as its owner. */
export function createServerDirectory(name: string) {
  // Neither runs as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  const directory = mkdtempSync(join(tmpdir(), `payhook-${name}-`));
  if (user) chownSync(directory, user.uid, user.gid);
  return { directory, spawnOptions: { ...user, cwd: directory, stdio: 'ignore' } as const };
}

/** Starts a PostgreSQL server on loopback, with its default durability. */
export async function startPostgres() {
  const [postgres, initdb] = [findPostgres(), findPostgres('initdb')];
  if (!postgres || !initdb) throw new Error('PostgreSQL is not installed.');
  const { directory, spawnOptions } = createServerDirectory('postgres');
  const initdbArgs = ['-D', directory, '-U', 'payhook', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  execFileSync(initdb, initdbArgs, spawnOptions);
  writeFileSync(join(directory, 'pg_hba.conf'), HOST_BASED_AUTHENTICATION);

  const port = await findFreePort();
  const url = `postgres://payhook@127.0.0.1:${port}/postgres`;
  const args = ['-D', directory, '-p', String(port), '-h', '127.0.0.1', '-k', '', '-N', '300'];
  let server: ChildProcess | undefined;
  const isRunning = () => server?.exitCode === null && server.signalCode === null;

  const start = () =>
    waitUntil('PostgreSQL', () => {
      // After SIGKILL, it exits at startup for as long as backends of the previous server remain.
      if (!isRunning()) server = spawn(postgres, args, spawnOptions);
      return query(url, 'select 1');
    });
  async function end(signal: NodeJS.Signals) {
    if (server && isRunning()) await Promise.all([once(server, 'exit'), server.kill(signal)]);
  }

  await start();
  return {
    url,
    port,
    directory,
    start,
    /** SIGINT is a clean stop, and SIGQUIT or SIGKILL a crash. */
    end,
    pid: () => server?.pid,
    async remove() {
      await end('SIGQUIT');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
