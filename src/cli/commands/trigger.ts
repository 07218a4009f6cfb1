import type { Command } from 'commander';
import type { CliContext } from '../context.ts';
import {
  addClientCommand,
  createEncodingOption,
  createMerchantOption,
  createSecretOption,
  createSingleOption,
  createWaitOption,
} from '../options.ts';
import { appendValue, parseHandlerUrl } from '../parsers.ts';
import type { TriggerOptions } from '../trigger.ts';

export function addTriggerCommand(program: Command, context: CliContext): void {
  addClientCommand(
    program,
    'trigger <type>',
    'Send a sample event, through a sandbox or test server or directly to a handler',
    'trigger payment.succeeded',
    'trigger payment.underpaid --set amount=0.50 --set metadata.items:=3',
    'trigger payment.failed --to localhost:3000/webhooks --secret whsec_…',
  )
    .addOption(createMerchantOption('the merchant to publish for (default: that of the key, or demo in test mode)'))
    .option('--set <path=value>', 'set a field of data to a string, or with := to JSON; repeatable', appendValue)
    .addOption(createSingleOption('--data <file>', 'read data from a JSON file, or from standard input for -'))
    .addOption(createEncodingOption())
    .option('--id <id>', 'the event id; with --to, repeat an id to test deduplication')
    .addOption(
      createSingleOption('--to <url>', 'POST to this handler, without a server', parseHandlerUrl).conflicts('merchant'),
    )
    .addOption(createSecretOption('the signing secret for --to'))
    .addOption(createWaitOption())
    .addHelpText('after', '\nFor the types, see `payhook events types`.')
    .action(async (type: string, options: TriggerOptions) =>
      (await import('../trigger.ts')).triggerEvent(context, type.toLowerCase(), options),
    );
}
