import type { Command } from 'commander';
import type { Merchant } from '../../client/index.ts';
import { type ConfirmOptions, confirmAction } from '../confirm.ts';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { UsageError } from '../errors.ts';
import { formatTime } from '../format.ts';
import { addPagingOptions, type ListOptions, printList } from '../lists.ts';
import { addClientCommand, createSingleOption, createYesOption } from '../options.ts';
import type { JsonOption, Output } from '../output.ts';
import { addMerchantKeyCommands, KEY_NOTICE } from './merchant-keys.ts';

export function addMerchantCommands(program: Command, context: CliContext): void {
  const { output } = context;
  const group = program.command('merchants').description('List, create and erase merchants and their keys');

  addPagingOptions(addClientCommand(group, 'list', 'List merchants, newest first'))
    .addOption(createSingleOption('--search <text>', 'filter by a substring of the id or name', String))
    .action(async ({ search, ...options }: ListOptions & { search?: string }) => {
      const client = await createApiClient(context);
      await printList(output, options, (paging) => client.each('GET /v1/merchants', { query: { ...paging, search } }), {
        ID: ({ id }) => id,
        CREATED: ({ created_at }) => formatTime(created_at),
        NAME: ({ name }) => name,
      });
    });

  addClientCommand(group, 'show <id>', 'Show a merchant').action(async (id: string, options: JsonOption) => {
    const client = await createApiClient(context);
    const merchant = await client.call('GET /v1/merchants/{id}', { params: { id } });
    output.printResult(options, merchant, () => printMerchant(output, merchant));
  });

  addClientCommand(group, 'create <name>', 'Create a merchant and its first API key', 'merchants create Acme --id acme')
    .option('--id <id>', 'the merchant id (default: generated)')
    .action(async (name: string, options: JsonOption & { id?: string }) => {
      const client = await createApiClient(context);
      const merchant = await client.call('POST /v1/merchants', { body: { name, id: options.id } });
      output.printResult(options, merchant, () => {
        output.printFields({ Merchant: merchant.id, Name: merchant.name, 'API key': merchant.api_key });
        output.printStderr(KEY_NOTICE, 'yellow');
      });
    });

  addClientCommand(group, 'update <id>', 'Change a merchant’s name, or where and in which language it gets emails')
    .addOption(createSingleOption('--name <name>', 'the new name'))
    .addOption(createSingleOption('--email <address>', 'the address for notifications'))
    .option('--no-email', 'stop the notifications')
    .addOption(createSingleOption('--language <language>', 'en or zh-CN'))
    .action(async (id: string, options: JsonOption & { name?: string; email?: string | false; language?: string }) => {
      const { name, email, language } = options;
      if ((name ?? email ?? language) === undefined)
        throw new UsageError('No setting was specified. See `payhook merchants update --help`.');
      const client = await createApiClient(context);
      const body = { name, language, notification_email: email === false ? null : email };
      const merchant = await client.call('PATCH /v1/merchants/{id}', { params: { id }, body });
      output.printResult(options, merchant, () => printMerchant(output, merchant));
    });

  addClientCommand(group, 'erase <id>', 'Erase a merchant with its keys, endpoints and events')
    .addOption(createYesOption())
    .action(async (id: string, options: ConfirmOptions) => {
      const client = await createApiClient(context);
      await confirmAction(context, options, `Erase ${id} with its keys, endpoints and events?`);
      await client.call('DELETE /v1/merchants/{id}', { params: { id } });
      output.printResult(options, { id, erased: true }, () => output.printLine(`Erased ${id}.`));
    });

  addMerchantKeyCommands(group, context);
}

const printMerchant = (output: Output, { id, name, notification_email, language, created_at }: Merchant): void =>
  output.printFields({
    Merchant: id,
    Name: name,
    Email: notification_email,
    Language: language,
    Created: formatTime(created_at),
  });
