import { Command, CommanderError } from 'commander';
import { VERSION } from '../contract/package.ts';
import { addDeliveryCommands } from './commands/deliveries.ts';
import { addEndpointCommands } from './commands/endpoints.ts';
import { addEventCommands } from './commands/events.ts';
import { addImportCommand } from './commands/import.ts';
import { addListenCommand } from './commands/listen.ts';
import { addMerchantCommands } from './commands/merchants.ts';
import { addOperatorKeyCommands } from './commands/operator-keys.ts';
import { addRecoverCommand } from './commands/recover.ts';
import { addRelayCommand } from './commands/relay.ts';
import { addSecurityCheckCommand } from './commands/security-check.ts';
import { addSendingCommands } from './commands/sending.ts';
import { addServerCommands } from './commands/server.ts';
import { addTriggerCommand } from './commands/trigger.ts';
import { addVerifyCommand } from './commands/verify.ts';
import { type CliContext, type CliProcess, createContext } from './context.ts';
import { EXIT_CODES, getExitCode, printError, UsageError } from './errors.ts';
import type { Output } from './output.ts';

const HELP_FOOTER = `
First webhook, in three terminals:
  payhook dev
  payhook listen --forward-to localhost:3000/webhooks
  payhook trigger payment.succeeded

Client commands use the \`payhook dev\` that runs in this directory.
For another server, set PAYHOOK_URL and PAYHOOK_API_KEY.

Exit codes: 0 success, 1 failure, 2 usage error, 3 server unreachable,
4 key rejected, 130 interrupted.`;

/** Runs the command in `args`, and reports its result through the streams and the exit code of `process`. */
export async function runCli(args: string[], process: CliProcess): Promise<void> {
  const context = createContext(process);
  handleWriteErrors(context);
  try {
    await createProgram(context).parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exit(reportError(context.output, error as Error, args.includes('--json')));
  }
}

function createProgram(context: CliContext): Command {
  const { process } = context;
  const program = new Command('payhook')
    .description('Send signed, retried, durable webhooks.')
    .version(VERSION)
    .addHelpText('after', HELP_FOOTER)
    .configureOutput({
      writeOut: (text) => process.stdout.write(text),
      writeErr: (text) => process.stderr.write(text),
      // Commander's messages quote the user's input, so `reportError` prints them with control characters escaped.
      outputError: () => {},
    })
    .exitOverride();

  addServerCommands(program);
  addRelayCommand(program, context);

  program.commandsGroup('Build a receiver:');
  addListenCommand(program, context);
  addTriggerCommand(program, context);
  addVerifyCommand(program, context);
  addSecurityCheckCommand(program, context);

  program.commandsGroup('Manage a server:');
  addMerchantCommands(program, context);
  addOperatorKeyCommands(program, context);
  addEndpointCommands(program, context);
  addEventCommands(program, context);
  addDeliveryCommands(program, context);
  addSendingCommands(program, context);
  addRecoverCommand(program, context);
  addImportCommand(program, context);

  return program.commandsGroup('Help:').helpCommand('help [command]', 'Show a command’s options and examples');
}

/** Prints `error`, unless commander has printed help or the version, and returns the exit code. */
function reportError(output: Output, error: Error, isJson: boolean): number {
  if (!(error instanceof CommanderError)) {
    printError(output, error, isJson);
    return getExitCode(error);
  }
  if (error.exitCode === 0) return 0;
  if (error.code !== 'commander.help') {
    const message = error.message.replace(/^error: /, '').replace('\n(Did you', ' (did you');
    printError(output, new UsageError(message), isJson);
  }
  return EXIT_CODES.usage;
}

/** Ignores EPIPE, so that `| head` neither fails a command nor interrupts an import. Other errors set the exit code. */
function handleWriteErrors({ process, output }: CliContext): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE' || process.exitCode) return;
    output.printStderr(`payhook: Cannot write to standard output: ${message}`);
    process.exitCode = EXIT_CODES.failed;
  });
}
