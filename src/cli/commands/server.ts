import { Argument, type Command } from 'commander';
import { MODES, type Mode, type Role } from '../../domain/enums.ts';
import { Output } from '../output.ts';

/** Under npm, one Ctrl-C arrives twice within this time. */
const DUPLICATE_SIGNAL_MS = 1000;

/** The first SIGINT or SIGTERM lets attempts finish. A later one ends the process at once. */
async function runUntilSignal(run: (signal: AbortSignal) => Promise<void>): Promise<never> {
  const shutdown = new AbortController();
  let firstSignalAt: number | undefined;
  function handleSignal(): void {
    firstSignalAt ??= Date.now();
    if (Date.now() - firstSignalAt > DUPLICATE_SIGNAL_MS) process.exit(1);
    shutdown.abort();
  }
  process.on('SIGINT', handleSignal).on('SIGTERM', handleSignal);
  // A worker that cannot reach Temporal keeps the event loop alive, so the process exits explicitly.
  await run(shutdown.signal).catch((error: Error) => {
    for (const line of error.message.split('\n')) new Output(process).printStderr(`payhook: ${line}`);
    process.exit(1);
  });
  process.exit(0);
}

const runHostedServer = (role: Role) =>
  runUntilSignal(async (signal) => {
    const { readSettings } = await import('../../main/settings/index.ts');
    const settings = await readSettings(process.env);
    const { runServer } = await import('../../main/server.ts');
    await runServer(settings, { role, signal });
  });

const loadAdminCommands = () => import('../../main/admin-commands.ts');
const printLine = (message: string) => void process.stdout.write(`${message}\n`);

/** Each action imports the server when it runs, so that client commands never load it. */
export function addServerCommands(program: Command): void {
  program.commandsGroup('Run Payhook:');
  program
    .command('dev')
    .description('Run everything on this machine in test mode: API, worker, SQLite and Temporal')
    .action(() =>
      runUntilSignal(async (signal) => (await import('../../main/dev/dev.ts')).runDev(process.env, signal)),
    );
  program
    .command('serve')
    .description('Run the API and a worker')
    .action(() => runHostedServer('serve'));
  program
    .command('api')
    .description('Run the API without a worker')
    .action(() => runHostedServer('api'));
  program
    .command('worker')
    .description('Run a worker, with only health and metrics')
    .action(() => runHostedServer('worker'));
  program
    .command('backup')
    .description('Copy the SQLite database while Payhook runs')
    .argument('<file>', 'the path of the copy')
    .action(async (file: string) => printLine((await loadAdminCommands()).backUpDatabase(process.env, file)));
  program
    .command('rekey')
    .description('Encrypt the stored secrets with PAYHOOK_NEW_ENCRYPTION_KEY instead of PAYHOOK_ENCRYPTION_KEY')
    .action(async () => printLine(await (await loadAdminCommands()).rekeyDatabase(process.env)));
  program
    .command('set-mode')
    .description('Change the database’s mode. Leaving test mode revokes the demo merchant’s keys')
    .addArgument(new Argument('<mode>').choices(MODES))
    .action(async (mode: Mode) => printLine(await (await loadAdminCommands()).setDatabaseMode(process.env, mode)));
}
