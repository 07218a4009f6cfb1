import type { Command } from 'commander';
import { type Client, PayhookError, type Recovery, type RecoveryEstimate } from '../../client/index.ts';
import { RECOVERY_STATUSES } from '../../domain/enums.ts';
import type { WaitOption } from '../attempts.ts';
import { createApiClient } from '../connection.ts';
import { type CliContext, createInterruptSignal } from '../context.ts';
import { EXIT_CODES, UsageError } from '../errors.ts';
import { escapeControlCharacters, formatCount, formatTime } from '../format.ts';
import { addPagingOptions, type ListOptions, printList } from '../lists.ts';
import {
  addClientCommand,
  addTimeRangeOptions,
  createChoiceOption,
  createMerchantOption,
  createSingleOption,
  type MerchantOption,
  type TimeRangeOptions,
} from '../options.ts';
import type { JsonOption, TableColumns } from '../output.ts';
import { waitForNextPoll } from '../polling.ts';

const PROGRESS_BAR_WIDTH = 30;
const POLL_INTERVAL_MS = 250;

interface RecoverOptions extends WaitOption, TimeRangeOptions {
  follow?: string;
  all?: boolean;
  merchant?: string;
  dryRun?: boolean;
}

const RECOVERY_COLUMNS: TableColumns<Recovery> = {
  ID: ({ id }) => id,
  CREATED: ({ created_at }) => formatTime(created_at),
  COVERS: ({ endpoint_id, merchant_id }) => endpoint_id ?? merchant_id ?? 'all merchants',
  STATUS: ({ status }) => status,
  TOTAL: ({ total }) => total,
  DELIVERED: ({ delivered }) => delivered,
  FAILED: ({ failed }) => failed,
};

export function addRecoverCommand(program: Command, context: CliContext): void {
  const { process, output } = context;
  const description = 'Replay the undelivered events that were created, failed or skipped in a time range';
  const examples = ['recover ep_… --since 6h', 'recover --all --since 2h --dry-run'];
  addTimeRangeOptions(addClientCommand(program, 'recover [endpoint]', description, ...examples))
    .option('--all', 'recover every enabled endpoint')
    .addOption(createMerchantOption('recover every enabled endpoint of this merchant'))
    .option('--dry-run', 'only count the deliveries')
    .option('--no-wait', 'start the recovery, and exit')
    .addOption(
      createSingleOption('--follow <recovery>', 'show the progress of an existing recovery').conflicts([
        'all',
        'merchant',
        'dryRun',
      ]),
    )
    .action(async (endpointId: string | undefined, options: RecoverOptions) => {
      const client = await createApiClient(context);
      const started = await startOrGetRecovery(client, endpointId, options);
      if (!('id' in started)) {
        return output.printResult(options, started, () =>
          output.printLine(`Would replay ${formatDeliveryCount(started.total)}.${formatExcluded(started)}`),
        );
      }
      const recovery = options.wait ? await followRecovery(context, client, started) : started;
      output.printResult(options, recovery, () => output.printLine(formatSummary(recovery) + formatExcluded(recovery)));
      if (recovery.status === 'stopped' || recovery.status === 'cancelled') process.exitCode = EXIT_CODES.failed;
      if (recovery.status === 'running' && options.wait) process.exitCode = EXIT_CODES.interrupted;
    });

  const group = program.command('recoveries').description('List and cancel recoveries');
  addPagingOptions(addClientCommand(group, 'list', 'List recoveries, newest first'))
    .addOption(createMerchantOption())
    .addOption(createChoiceOption('--status <status>', RECOVERY_STATUSES))
    .action(async ({ merchant, status, ...options }: ListOptions & MerchantOption & { status?: string }) => {
      const client = await createApiClient(context, { merchant });
      await printList(
        output,
        options,
        (paging) => client.each('GET /v1/recoveries', { query: { ...paging, status } }),
        RECOVERY_COLUMNS,
      );
    });
  addClientCommand(group, 'cancel <id>', 'Stop a recovery, and withdraw its remaining replays').action(
    async (id: string, options: JsonOption) => {
      const client = await createApiClient(context);
      const recovery = await client.call('POST /v1/recoveries/{id}/cancel', { params: { id } });
      output.printResult(options, recovery, () => output.printLine(formatSummary(recovery)));
    },
  );
}

async function startOrGetRecovery(
  client: Client,
  endpointId: string | undefined,
  { since, until, all, merchant, dryRun, follow: recoveryId }: RecoverOptions,
): Promise<Recovery | RecoveryEstimate> {
  if (recoveryId && !endpointId) return client.call('GET /v1/recoveries/{id}', { params: { id: recoveryId } });
  if (recoveryId || !since || (endpointId ? all : !all && !merchant)) {
    throw new UsageError('Specify an endpoint id, --merchant or --all, and --since; or only --follow.');
  }
  const body = { since, until, endpoint_id: endpointId, merchant_id: merchant, dry_run: dryRun };
  return client.call('POST /v1/recoveries', { body }).catch(rethrowWithFollowHint);
}

function rethrowWithFollowHint(error: unknown): never {
  if (!(error instanceof PayhookError && error.code === 'recovery_in_progress')) throw error;
  const [recoveryId = '<recovery>'] = /\brec_\w+/.exec(error.message) ?? [];
  const message = `${error.message} To see its progress: payhook recover --follow ${recoveryId}`;
  throw new PayhookError(error.status, { ...error, message });
}

/** Polls `recovery` and shows its progress, until it ends or the command is interrupted. Returns its last state. */
async function followRecovery(context: CliContext, client: Client, recovery: Recovery): Promise<Recovery> {
  const { process, output } = context;
  const { id, total, since, until } = recovery;
  const interruptSignal = createInterruptSignal(context);
  const drawProgress = createProgressBar(context);
  const range = `from ${formatTime(since)} to ${formatTime(until)}`;
  output.printStderr(`Recovery ${id} covers ${formatDeliveryCount(total)} ${range}.`, 'dim');
  let latest = recovery;
  try {
    drawProgress(latest);
    while (latest.status === 'running' && (await waitForNextPoll(POLL_INTERVAL_MS, interruptSignal))) {
      latest = await client.call('GET /v1/recoveries/{id}', { params: { id } });
      drawProgress(latest);
    }
  } finally {
    if (process.stderr.isTTY) process.stderr.write('\n');
  }
  return latest;
}

/** Returns a function that redraws one line on a terminal, and otherwise prints a line for each 10% of progress. */
function createProgressBar({ process, output }: CliContext): (recovery: Recovery) => void {
  let previousDecile = -1;
  return ({ replayed, total }) => {
    const fraction = total === 0 ? 1 : Math.min(replayed / total, 1);
    const bar = '#'.repeat(Math.floor(fraction * PROGRESS_BAR_WIDTH)).padEnd(PROGRESS_BAR_WIDTH, '.');
    const line = `[${bar}] ${replayed}/${total}`;
    const decile = Math.floor(fraction * 10);
    if (process.stderr.isTTY) process.stderr.write(`\r${escapeControlCharacters(line)}`);
    else if (decile > previousDecile) output.printStderr(line);
    previousDecile = decile;
  };
}

const formatDeliveryCount = (count: number): string => formatCount(count, 'delivery', 'deliveries');

const formatExcluded = ({ excluded }: { excluded: number }): string =>
  excluded > 0 ? ` Left out ${formatDeliveryCount(excluded)} of disabled endpoints.` : '';

function formatSummary({ id, status, replayed, delivered, failed, total }: Recovery): string {
  const progress = `${replayed} of ${formatDeliveryCount(total)}`;
  switch (status) {
    case 'running':
      return `Replayed ${progress} so far. The recovery continues on the server: payhook recover --follow ${id}`;
    case 'stopped':
      return `Stopped after ${progress}, because the endpoint was disabled or deleted.`;
    case 'cancelled':
      return `Cancelled after ${progress}.`;
    case 'completed':
      return total === 0
        ? 'Nothing to recover in that range.'
        : `Replayed ${progress}: ${delivered} delivered, ${failed} failed.`;
  }
}
