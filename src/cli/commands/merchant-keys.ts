import type { Command } from 'commander';
import { CONSOLE_VIEWS, MERCHANT_KEY_SCOPES } from '../../domain/enums.ts';
import { type ConfirmOptions, confirmAction } from '../confirm.ts';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { formatTime } from '../format.ts';
import { addPagingOptions, type ListOptions, printList } from '../lists.ts';
import {
  addClientCommand,
  createChoiceOption,
  createChoicesOption,
  createSingleOption,
  createYesOption,
} from '../options.ts';
import type { JsonOption } from '../output.ts';
import { parseDurationSeconds } from '../parsers.ts';

export const KEY_NOTICE = 'The key is shown only once.';

interface GrantOptions extends JsonOption {
  scopes?: string[];
  label?: string;
}

const addGrantOptions = (command: Command): Command =>
  command
    .addOption(createChoicesOption('--scopes <scopes>', 'what it allows (default: both)', MERCHANT_KEY_SCOPES))
    .addOption(createSingleOption('--label <text>', 'names its holder in the audit log'));

export function addMerchantKeyCommands(group: Command, context: CliContext): void {
  const { output } = context;

  addGrantOptions(addClientCommand(group, 'link <id>', 'Create a console sign-in link for a merchant'))
    .addOption(createChoiceOption('--view <view>', CONSOLE_VIEWS, 'open'))
    .option('--expires-in <duration>', 'the lifetime of the link (default: 1h)', parseDurationSeconds)
    .action(async (id: string, options: GrantOptions & { expiresIn?: number; view?: string }) => {
      const client = await createApiClient(context);
      const body = {
        expires_in_seconds: options.expiresIn,
        view: options.view,
        scopes: options.scopes,
        label: options.label,
      };
      const link = await client.call('POST /v1/merchants/{id}/sign_in_links', { params: { id }, body });
      output.printResult(options, link, () => output.printLine(link.url));
    });

  addLinkCommands(group.command('links').description('List and revoke a merchant’s sign-in links'), context);
  addKeyCommands(group.command('keys').description('List, add and revoke a merchant’s API keys'), context);
}

function addLinkCommands(group: Command, context: CliContext): void {
  const { output } = context;

  addPagingOptions(addClientCommand(group, 'list <merchant>', 'List the links that have not expired')).action(
    async (id: string, options: ListOptions) => {
      const client = await createApiClient(context);
      await printList(
        output,
        options,
        (query) => client.each('GET /v1/merchants/{id}/sign_in_links', { params: { id }, query }),
        {
          ID: (link) => link.id,
          EXPIRES: (link) => formatTime(link.expires_at),
          SCOPES: (link) => link.scopes.join(','),
          LABEL: (link) => link.label,
        },
      );
    },
  );

  addClientCommand(group, 'revoke <merchant> <link-id>', 'Revoke a link').action(
    async (id: string, linkId: string, options: JsonOption) => {
      const client = await createApiClient(context);
      await client.call('DELETE /v1/merchants/{id}/sign_in_links/{link_id}', { params: { id, link_id: linkId } });
      output.printResult(options, { id: linkId, revoked: true }, () => output.printLine(`Revoked ${linkId}.`));
    },
  );
}

function addKeyCommands(group: Command, context: CliContext): void {
  const { output } = context;

  addPagingOptions(addClientCommand(group, 'list <merchant>', 'List a merchant’s keys')).action(
    async (id: string, options: ListOptions) => {
      const client = await createApiClient(context);
      await printList(
        output,
        options,
        (query) => client.each('GET /v1/merchants/{id}/keys', { params: { id }, query }),
        {
          ID: (key) => key.id,
          CREATED: (key) => formatTime(key.created_at),
          'ENDS IN': (key) => key.hint,
          SCOPES: (key) => key.scopes.join(','),
          LABEL: (key) => key.label,
        },
      );
    },
  );

  addGrantOptions(addClientCommand(group, 'add <merchant>', 'Create another key')).action(
    async (id: string, options: GrantOptions) => {
      const client = await createApiClient(context);
      const key = await client.call('POST /v1/merchants/{id}/keys', {
        params: { id },
        body: { scopes: options.scopes, label: options.label },
      });
      output.printResult(options, key, () => {
        output.printFields({ Id: key.id, 'API key': key.api_key });
        output.printStderr(KEY_NOTICE, 'yellow');
      });
    },
  );

  addClientCommand(group, 'revoke <merchant> <key-id>', 'Revoke a key')
    .addOption(createYesOption())
    .action(async (id: string, keyId: string, options: ConfirmOptions) => {
      const client = await createApiClient(context);
      await confirmAction(context, options, `Revoke ${keyId}?`);
      await client.call('DELETE /v1/merchants/{id}/keys/{key_id}', { params: { id, key_id: keyId } });
      output.printResult(options, { id: keyId, revoked: true }, () => output.printLine(`Revoked ${keyId}.`));
    });
}
