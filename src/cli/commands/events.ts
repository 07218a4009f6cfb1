import type { Command } from 'commander';
import type { Event } from '../../client/index.ts';
import { reportAttempts, type WaitOption } from '../attempts.ts';
import { type ConfirmOptions, confirmAction } from '../confirm.ts';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { formatCondition } from '../endpoint-output.ts';
import { formatDeliveryStatus, formatLastResponse, formatTime, indentJson } from '../format.ts';
import {
  addEventFilterOptions,
  addPagingOptions,
  buildEventQuery,
  type EventFilters,
  type ListOptions,
  printList,
} from '../lists.ts';
import {
  addClientCommand,
  addTimeRangeOptions,
  createMerchantOption,
  createSingleOption,
  createWaitOption,
  createYesOption,
  type MerchantOption,
} from '../options.ts';
import type { JsonOption, Output, TableColumns } from '../output.ts';

type ListFilters = EventFilters & { undelivered?: boolean };

const EVENT_COLUMNS: TableColumns<Event> = {
  ID: ({ id }) => id,
  CREATED: ({ created_at }) => formatTime(created_at),
  MERCHANT: ({ merchant_id }) => merchant_id,
  TYPE: ({ type }) => type,
  DELIVERED: ({ deliveries }) =>
    `${deliveries.filter(({ status }) => status === 'SUCCESS').length}/${deliveries.length}`,
  ORDER: ({ merchant_order_id }) => merchant_order_id,
};

export function addEventCommands(program: Command, context: CliContext): void {
  const { process, output } = context;
  const group = program.command('events').description('List, export, follow, replay and erase events');

  const listCommand = addClientCommand(group, 'list', 'List events, newest first', 'events list --order order-10482');
  addPagingOptions(addListFilterOptions(listCommand, context)).action(async (options: ListOptions & ListFilters) => {
    const client = await createApiClient(context, { merchant: options.merchant });
    const query = buildListQuery(options);
    await printList(
      output,
      options,
      (paging) => client.each('GET /v1/events', { query: { ...query, ...paging } }),
      EVENT_COLUMNS,
    );
  });

  const exportCommand = group.command('export').description('Write the events as CSV, newest first');
  addListFilterOptions(exportCommand, context)
    .addOption(
      createSingleOption(
        '-o, --output <file>',
        'the file, which appears only once it is complete (default: standard output)',
      ),
    )
    .action((options: ListFilters & { output?: string }) => exportEvents(context, options));

  addClientCommand(group, 'show <id>', 'Show an event, its body and its deliveries')
    .option('--body', 'print only the body; to a file or pipe, the exact bytes that are sent')
    .action(async (id: string, options: JsonOption & { body?: boolean }) => {
      const client = await createApiClient(context);
      const event = await client.call('GET /v1/events/{id}', { params: { id } });
      if (!options.body) output.printResult(options, event, () => printEvent(output, event));
      else if (process.stdout.isTTY) output.printIndented(event.body);
      else process.stdout.write(event.body);
    });

  addClientCommand(group, 'routing <id>', 'Show why an event did or did not go to each endpoint').action(
    async (id: string, options: JsonOption) => {
      const client = await createApiClient(context);
      const { data } = await client.call('GET /v1/events/{id}/routing', { params: { id } });
      output.printResult(options, data, () =>
        output.printTable(data, {
          ENDPOINT: ({ endpoint_id }) => endpoint_id,
          RESULT: ({ delivery_id, reason }) => delivery_id ?? reason,
          'FAILED CONDITION': ({ failed_condition }) => failed_condition && formatCondition(failed_condition),
          URL: ({ url }) => url,
        }),
      );
    },
  );

  addEventFilterOptions(addClientCommand(group, 'tail', 'Print events as they are accepted'), context).action(
    (options: EventFilters) => tailEvents(context, options),
  );

  addClientCommand(group, 'replay <id>', 'Resend an event to each enabled endpoint that currently subscribes to it')
    .addOption(createSingleOption('--endpoint <id>', 'replay only to this endpoint'))
    .addOption(createWaitOption())
    .action(async (id: string, options: WaitOption & { endpoint?: string }) => {
      const client = await createApiClient(context);
      const event = await client.call('GET /v1/events/{id}', { params: { id } });
      const request = { params: { id }, merchant: event.merchant_id, body: { endpoint_id: options.endpoint } };
      const replay = await client.call('POST /v1/events/{id}/replay', request);
      const attemptCounts = new Map(event.deliveries.map((delivery) => [delivery.id, delivery.attempts]));
      const deliveries = replay.deliveries.map(({ id }) => ({ id, attempts: attemptCounts.get(id) }));
      await reportAttempts(context, client, options, event.id, deliveries);
    });

  addClientCommand(group, 'erase <id>', 'Erase an event, its deliveries and their responses')
    .addOption(createYesOption())
    .action(async (id: string, options: ConfirmOptions) => {
      const client = await createApiClient(context);
      await confirmAction(context, options, `Erase ${id} with its deliveries?`);
      await client.call('DELETE /v1/events/{id}', { params: { id } });
      output.printResult(options, { id, erased: true }, () => output.printLine(`Erased ${id}.`));
    });

  addClientCommand(group, 'types', 'List the event types')
    .addOption(createMerchantOption('`operator` for the operational events'))
    .action(async (options: MerchantOption) => {
      const client = await createApiClient(context, { merchant: options.merchant });
      const { data: eventTypes } = await client.call('GET /v1/event_types');
      output.printResult(options, eventTypes, () =>
        output.printTable(eventTypes, { TYPE: ({ name }) => name, DESCRIPTION: ({ description }) => description }),
      );
    });
}

const addListFilterOptions = (command: Command, context: CliContext): Command =>
  addTimeRangeOptions(addEventFilterOptions(command, context)).option(
    '--undelivered',
    'only events that no endpoint has accepted',
  );

const buildListQuery = (filters: ListFilters) => ({
  ...buildEventQuery(filters),
  delivered: filters.undelivered ? false : undefined,
});

async function exportEvents(
  context: CliContext,
  { output: path, ...filters }: ListFilters & { output?: string },
): Promise<void> {
  const client = await createApiClient(context, { merchant: filters.merchant });
  const chunks = client.download('GET /v1/exports/events', { query: buildListQuery(filters) });
  const { saveDownload } = await import('../download.ts');
  await saveDownload(context, chunks, path);
}

async function tailEvents(context: CliContext, options: EventFilters): Promise<void> {
  const { output } = context;
  const { tailItems } = await import('../tail.ts');
  const client = await createApiClient(context, { merchant: options.merchant });
  await tailItems<Event>(context, {
    name: 'events',
    fetchPage: (paging) => client.call('GET /v1/events', { query: { ...paging, ...buildEventQuery(options) } }),
    printItem: (event) =>
      output.printResult(options, event, ({ created_at, id, merchant_id, type }) =>
        output.printLine([formatTime(created_at), id, merchant_id, type].join('  ')),
      ),
  });
}

function printEvent(output: Output, event: Event): void {
  output.printFields({
    Event: event.id,
    Merchant: event.merchant_id,
    Type: event.type,
    Occurred: formatTime(event.occurred_at),
    Created: formatTime(event.created_at),
  });
  output.printLine();
  output.printIndented(indentJson(event.body));
  if (event.deliveries.length === 0) return;
  output.printLine();
  output.printTable(event.deliveries, {
    DELIVERY: ({ id }) => id,
    ENDPOINT: ({ endpoint_id }) => endpoint_id,
    STATUS: formatDeliveryStatus,
    ATTEMPTS: ({ attempts }) => attempts,
    RESPONSE: formatLastResponse,
    DELIVERED: ({ delivered_at }) => formatTime(delivered_at),
  });
}
