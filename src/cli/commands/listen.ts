import type { Command } from 'commander';
import type { CliContext } from '../context.ts';
import type { ListenOptions } from '../listen.ts';
import {
  addClientCommand,
  createEventsOption,
  createHeaderOption,
  createSecretOption,
  createSingleOption,
  createTargetMerchantOption,
} from '../options.ts';
import { parseHandlerUrl } from '../parsers.ts';

export function addListenCommand(program: Command, context: CliContext): void {
  addClientCommand(
    program,
    'listen',
    'Receive a sandbox or test server’s events on this machine, and forward them to a handler',
    'listen',
    'listen --forward-to localhost:3000/webhooks --events payment.succeeded,payment.failed',
  )
    .addOption(
      createSingleOption('-f, --forward-to <url>', 'POST each event here, and show the response', parseHandlerUrl),
    )
    .addOption(createEventsOption())
    .addOption(createTargetMerchantOption())
    .addOption(createHeaderOption('a custom header for each request'))
    .addOption(createSecretOption('a signing secret to use instead of the derived one'))
    .option('--print-secret', 'print the signing secret, and exit')
    .action(async (options: ListenOptions) => (await import('../listen.ts')).runListener(context, options));
}
