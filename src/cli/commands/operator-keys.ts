import type { Command } from 'commander';
import { KEY_SCOPES } from '../../domain/enums.ts';
import { type ConfirmOptions, confirmAction } from '../confirm.ts';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { formatTime } from '../format.ts';
import { addPagingOptions, type ListOptions, printList } from '../lists.ts';
import { addClientCommand, createChoicesOption, createYesOption } from '../options.ts';
import type { JsonOption } from '../output.ts';
import { KEY_NOTICE } from './merchant-keys.ts';

export function addOperatorKeyCommands(program: Command, context: CliContext): void {
  const { output } = context;
  const group = program.command('operator-keys').description('List, create and revoke scoped operator keys');

  addPagingOptions(addClientCommand(group, 'list', 'List the keys, newest first')).action(
    async (options: ListOptions) => {
      const client = await createApiClient(context);
      await printList(output, options, (query) => client.each('GET /v1/operator_keys', { query }), {
        ID: ({ id }) => id,
        CREATED: ({ created_at }) => formatTime(created_at),
        'ENDS IN': ({ hint }) => hint,
        SCOPES: ({ scopes }) => scopes.join(','),
        NAME: ({ name }) => name,
      });
    },
  );

  addClientCommand(group, 'create <name>', 'Create a key', 'operator-keys create gateway --scopes publish')
    .addOption(createChoicesOption('--scopes <scopes>', 'what it allows', KEY_SCOPES).makeOptionMandatory())
    .action(async (name: string, options: JsonOption & { scopes: string[] }) => {
      const client = await createApiClient(context);
      const key = await client.call('POST /v1/operator_keys', { body: { name, scopes: options.scopes } });
      output.printResult(options, key, () => {
        output.printFields({ Id: key.id, Name: key.name, Scopes: key.scopes.join(', '), 'API key': key.api_key });
        output.printStderr(KEY_NOTICE, 'yellow');
      });
    });

  addClientCommand(group, 'revoke <id>', 'Revoke a key')
    .addOption(createYesOption())
    .action(async (id: string, options: ConfirmOptions) => {
      const client = await createApiClient(context);
      await confirmAction(context, options, `Revoke ${id}?`);
      await client.call('DELETE /v1/operator_keys/{id}', { params: { id } });
      output.printResult(options, { id, revoked: true }, () => output.printLine(`Revoked ${id}.`));
    });
}
