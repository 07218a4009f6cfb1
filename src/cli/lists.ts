import type { Command } from 'commander';
import { LIMITS } from '../domain/limits.ts';
import { createApiClient } from './connection.ts';
import type { CliContext } from './context.ts';
import { createMerchantOption, createSingleOption, type MerchantOption, type TimeRangeOptions } from './options.ts';
import { formatRow, type JsonOption, type Output, type TableColumns } from './output.ts';
import { parseNonBlank, parsePositiveInteger } from './parsers.ts';

export interface ListOptions extends JsonOption {
  limit: number;
  all?: boolean;
}

export interface EventFilters extends MerchantOption, TimeRangeOptions {
  type?: string;
  payment?: string;
  order?: string;
}

export const addPagingOptions = (command: Command): Command =>
  command
    .option('-n, --limit <number>', 'the maximum number of items', parsePositiveInteger, 20)
    .option('--all', 'show all items');

/** Prints the first `options.limit` items that `listItems` yields, or all of them. `listItems` gets the page size. */
export async function printList<Item>(
  output: Output,
  options: ListOptions,
  listItems: (paging: { limit: number }) => AsyncIterable<Item>,
  columns: TableColumns<Item>,
): Promise<void> {
  const maxCount = options.all ? Number.POSITIVE_INFINITY : options.limit;
  let itemCount = 0;
  async function* takeItems(): AsyncGenerator<Item> {
    // One extra item shows whether the list is truncated.
    for await (const item of listItems({ limit: Math.min(maxCount + 1, LIMITS.pageSize) })) {
      if (++itemCount > maxCount) return;
      yield item;
    }
  }
  if (options.json) await output.printJsonArray(takeItems());
  else output.printRows(Object.keys(columns), await Array.fromAsync(takeItems(), (item) => formatRow(item, columns)));
  if (itemCount > maxCount)
    output.printStderr(`Showing the newest ${maxCount}. For more, use --limit or --all.`, 'dim');
}

export const addEventFilterOptions = (command: Command, context: CliContext): Command =>
  command
    .addOption(createMerchantOption())
    .addOption(createSingleOption('--type <type>', 'filter by event type', (type) => parseNonBlank(type).toLowerCase()))
    .addOption(createSingleOption('--payment <id>', 'filter by payment_id'))
    .addOption(createSingleOption('--order <id>', 'filter by merchant_order_id'))
    .hook('preAction', () => warnOfUnknownType(context, command.opts()));

/** A misspelt type matches nothing. It is a warning, not an error, because events outlive the removal of their type. */
async function warnOfUnknownType(context: CliContext, { type }: EventFilters): Promise<void> {
  if (type === undefined) return;
  const { OPERATIONAL_EVENTS } = await import('../domain/built-in-event-types.ts');
  const client = await createApiClient(context);
  const { data: eventTypes } = await client.call('GET /v1/event_types');
  const typeNames = [...eventTypes, ...OPERATIONAL_EVENTS].map(({ name }) => name);
  if (typeNames.includes(type)) return;
  const { closest } = await import('fastest-levenshtein');
  context.output.printStderr(`"${type}" is not an event type: did you mean "${closest(type, typeNames)}"?`, 'yellow');
}

type EventQuery = TimeRangeOptions & { event_type?: string; payment_id?: string; merchant_order_id?: string };

export const buildEventQuery = ({ type, payment, order, since, until }: EventFilters): EventQuery => ({
  event_type: type,
  payment_id: payment,
  merchant_order_id: order,
  since,
  until,
});
