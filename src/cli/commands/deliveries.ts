import type { Command } from 'commander';
import type { Delivery, RequestOf } from '../../client/index.ts';
import { DELIVERY_STATUSES, type DeliveryStatus, isNonTerminal } from '../../domain/enums.ts';
import { printAttempt, reportAttempts, STATUS_COLORS, type WaitOption } from '../attempts.ts';
import { createApiClient, resolveResource } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { formatDeliveryStatus, formatLastResponse, formatTime } from '../format.ts';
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
  createChoicesOption,
  createSingleOption,
  createWaitOption,
} from '../options.ts';
import type { JsonOption, Output, TableColumns } from '../output.ts';

interface DeliveryFilters extends EventFilters {
  status?: DeliveryStatus[];
  endpoint?: string;
  event?: string;
}

type ListRouteName = 'GET /v1/deliveries' | 'GET /v1/webhook_endpoints/{id}/deliveries';

const DELIVERY_COLUMNS: TableColumns<Delivery> = {
  ID: ({ id }) => id,
  CREATED: ({ created_at }) => formatTime(created_at),
  MERCHANT: ({ merchant_id }) => merchant_id,
  TYPE: ({ event_type }) => event_type,
  STATUS: formatDeliveryStatus,
  ATTEMPTS: ({ attempts }) => attempts,
  RESPONSE: formatLastResponse,
  ORDER: ({ merchant_order_id }) => merchant_order_id,
};

export function addDeliveryCommands(program: Command, context: CliContext): void {
  const { output } = context;
  const group = program.command('deliveries').description('List, follow, replay and cancel deliveries');

  const listExample = 'deliveries list --status failed --since 24h';
  const listCommand = addClientCommand(group, 'list', 'List deliveries, newest first', listExample);
  addPagingOptions(addTimeRangeOptions(addFilterOptions(listCommand, context))).action(
    async (options: ListOptions & DeliveryFilters) => {
      const client = await createApiClient(context);
      await printList(output, options, (paging) => client.each(...buildListRequest(options, paging)), DELIVERY_COLUMNS);
    },
  );

  addClientCommand(group, 'show <id>', 'Show a delivery and its attempts').action((id: string, options: JsonOption) =>
    showDelivery(context, id, options),
  );

  addFilterOptions(addClientCommand(group, 'tail', 'Print deliveries as their attempts finish'), context).action(
    (options: DeliveryFilters) => tailDeliveries(context, options),
  );

  addClientCommand(group, 'replay <id>', 'Make another attempt now, and show its result')
    .addOption(createWaitOption())
    .action(async (id: string, options: WaitOption) => {
      const client = await createApiClient(context);
      const delivery = await client.call('GET /v1/deliveries/{id}', { params: { id } });
      await client.call('POST /v1/deliveries/{id}/replay', { params: { id }, merchant: delivery.merchant_id });
      await reportAttempts(context, client, options, delivery.event_id, [delivery]);
    });

  addClientCommand(group, 'cancel <id>', 'Stop a delivery’s retries').action(
    async (id: string, options: JsonOption) => {
      const client = await createApiClient(context);
      const request = await resolveResource(client, 'GET /v1/deliveries/{id}', id);
      const delivery = await client.call('POST /v1/deliveries/{id}/cancel', request);
      output.printResult(options, delivery, () => output.printLine(`${id} is ${formatDeliveryStatus(delivery)}.`));
    },
  );
}

const addFilterOptions = (command: Command, context: CliContext): Command =>
  addEventFilterOptions(command, context)
    .addOption(createChoicesOption('--status <statuses>', 'filter by status', DELIVERY_STATUSES))
    .addOption(createSingleOption('--endpoint <id>', 'filter by endpoint'))
    .addOption(createSingleOption('--event <id>', 'filter by event'));

/** Returns the route name and the request that list the deliveries matching `filters`. */
function buildListRequest(
  filters: DeliveryFilters,
  paging: { limit: number; cursor?: string },
): [ListRouteName, RequestOf<'GET /v1/webhook_endpoints/{id}/deliveries'>] {
  const { endpoint: endpointId, event: eventId, status, merchant } = filters;
  const routeName = endpointId === undefined ? 'GET /v1/deliveries' : 'GET /v1/webhook_endpoints/{id}/deliveries';
  const query = { ...buildEventQuery(filters), event_id: eventId, status: status?.join(','), ...paging };
  return [routeName, { params: { id: endpointId ?? '' }, merchant, query }];
}

async function showDelivery(context: CliContext, id: string, options: JsonOption): Promise<void> {
  const { output } = context;
  const client = await createApiClient(context);
  const delivery = await client.call('GET /v1/deliveries/{id}', { params: { id } });
  if (options.json) return output.printJson(delivery);
  const { workflows_url } = await client.call('GET /v1/me');
  output.printFields({
    Delivery: delivery.id,
    Merchant: delivery.merchant_id,
    Event: `${delivery.event_id} (${delivery.event_type})`,
    Payment: delivery.payment_id,
    Order: delivery.merchant_order_id,
    Endpoint: delivery.endpoint_id,
    Status: formatDeliveryStatus(delivery),
    ...(delivery.blocked_by && { 'Blocked by': delivery.blocked_by }),
    Delivered: formatTime(delivery.delivered_at),
    'Next retry': formatTime(delivery.next_retry_at),
    Created: formatTime(delivery.created_at),
    ...(workflows_url && delivery.has_workflow && { Workflow: `${workflows_url}/${delivery.id}` }),
  });
  if (delivery.attempt_log.length > 0) output.printLine();
  for (const attempt of delivery.attempt_log) printAttempt(output, attempt, { fullBody: true });
}

async function tailDeliveries(
  context: CliContext,
  { status: statusFilter, ...options }: DeliveryFilters,
): Promise<void> {
  const { output } = context;
  const { tailItems } = await import('../tail.ts');
  const client = await createApiClient(context);
  await tailItems<Delivery>(context, {
    name: 'deliveries',
    fetchPage: (paging) => client.call(...buildListRequest(options, paging)),
    printItem(delivery) {
      // The status filter is applied here, not in the query, because a delivery reaches that status after its creation.
      const isMatch = statusFilter ? statusFilter.includes(delivery.status) : delivery.status !== 'PENDING';
      if (isMatch) output.printResult(options, delivery, () => printDeliveryLine(output, delivery));
    },
    changes: {
      getVersion: ({ status, attempts }) => `${status} ${attempts}`,
      getNextChangeTime: (delivery) =>
        isNonTerminal(delivery) ? Date.parse(delivery.next_retry_at ?? delivery.created_at) : undefined,
      async fetchItem(id) {
        const { attempt_log, ...delivery } = await client.call('GET /v1/deliveries/{id}', { params: { id } });
        return delivery;
      },
    },
  });
}

function printDeliveryLine(output: Output, delivery: Delivery): void {
  const { id, merchant_id, event_type, status, attempts, last_attempt_at, created_at } = delivery;
  const fields = [
    formatTime(last_attempt_at ?? created_at),
    id,
    merchant_id,
    event_type,
    formatDeliveryStatus(delivery),
  ];
  if (attempts > 0) fields.push(`attempt ${attempts}: ${formatLastResponse(delivery) ?? 'no response'}`);
  if (delivery.merchant_order_id) fields.push(`order ${delivery.merchant_order_id}`);
  output.printLine(fields.join('  '), STATUS_COLORS[status]);
}
