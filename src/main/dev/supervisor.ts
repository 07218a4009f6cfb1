// A child process that runs Temporal's dev server until its parent exits. A parent that receives SIGKILL cannot stop
// the server itself, but its IPC channel closes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { tryLockFile } from './lock.ts';

export interface SupervisorOptions {
  command: string;
  args: string[];
  lockFile: string;
  portsBySetting: Record<string, number>;
}

/** How long to wait for the supervisor of a previous, killed parent to exit. */
const LOCK_TIMEOUT_MS = 10_000;
const KILL_TIMEOUT_MS = 2000;

function exitWithError(message: string): never {
  process.stderr.write(message);
  process.exit(1);
}

const { command, args, lockFile, portsBySetting }: SupervisorOptions = JSON.parse(process.argv[2] ?? '');
// Temporal does not detect a second server on the same database file.
if (!tryLockFile(lockFile, LOCK_TIMEOUT_MS)) exitWithError(`Another Temporal dev server holds the lock ${lockFile}.`);

// Without this check, the parent would connect to whichever process is listening on the port.
for (const [setting, port] of Object.entries(portsBySetting)) {
  await using probe = createServer().listen(port, '127.0.0.1');
  await once(probe, 'listening').catch(() => exitWithError(`Port ${port} is in use. Free it, or set ${setting}.`));
}
if (!process.connected) process.exit();

// Less frequent garbage collection saves the server about a tenth of its CPU time.
const server = spawn(command, args, { stdio: ['ignore', 'ignore', 'inherit'], env: { GOGC: '400', ...process.env } });
server.on('error', (error) => exitWithError(error.message)).on('exit', (code) => process.exit(code ?? 1));
server.on('spawn', () => process.connected && process.send?.({ pid: server.pid }));

function stopServer(): void {
  server.kill('SIGINT');
  setTimeout(() => server.kill('SIGKILL'), KILL_TIMEOUT_MS);
}
process.on('disconnect', stopServer).on('SIGTERM', stopServer).on('SIGINT', stopServer);
