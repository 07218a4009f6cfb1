import type { Command } from 'commander';
import type { CliContext } from '../context.ts';
import type { ImportOptions } from '../import/run.ts';
import { addClientCommand, createEncodingOption } from '../options.ts';
import { appendValue } from '../parsers.ts';

const HELP_FOOTER = `
Columns, in any order:
  merchant_id     required
  merchant_name   defaults to the id
  api_key         the merchant’s existing key
  url, secret     an endpoint and its existing signing secret
  events          event types or patterns (default: all)
  description
  enabled         yes or no (default: yes)

A merchant has one row for each endpoint or key. A repeated import adds what is
missing, and reports what differs. A changed URL, secret or Basic auth password
is a conflict, which --update applies. A secret is replaced without an overlap.`;

export function addImportCommand(program: Command, context: CliContext): void {
  addClientCommand(
    program,
    'import <file>',
    'Import merchants, keys, endpoints and secrets from CSV',
    'import merchants.csv --dry-run',
    'import merchants.csv --column "Account=merchant_id" --ignore-column Status',
  )
    .option('--dry-run', 'report the result without changing anything')
    .option(
      '--update',
      'apply a changed URL, secret, Basic auth, events, description or state to the existing endpoint',
    )
    .option(
      '--add-endpoints',
      'create endpoints for new URLs, even if the merchant has others that are not in the file',
    )
    .option('--column <heading=column>', 'map a heading of the file to a column; repeatable', appendValue)
    .option('--ignore-column <heading>', 'ignore this column; repeatable', appendValue)
    .option('--verbatim', 'accept ids, keys and secrets that appear corrupted by a spreadsheet')
    .addOption(createEncodingOption())
    .addHelpText('after', HELP_FOOTER)
    .action(async (path: string, options: ImportOptions) =>
      (await import('../import/run.ts')).runImport(context, path, options),
    );
}
