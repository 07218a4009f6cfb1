import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt, Client, RouteResponse } from '../client/index.ts';
import { type DeliveryStatus, isNonTerminal } from '../domain/enums.ts';
import type { CliContext } from './context.ts';
import { EXIT_CODES } from './errors.ts';
import { formatDeliveryStatus, formatTime } from './format.ts';
import type { Color, JsonOption, Output } from './output.ts';

const ATTEMPT_WAIT_TIMEOUT_MS = 30_000;
const MIN_POLL_INTERVAL_MS = 25;
const MAX_POLL_INTERVAL_MS = 500;

type DeliveryWithAttempts = RouteResponse<'GET /v1/deliveries/{id}'>;

export interface WaitOption extends JsonOption {
  wait: boolean;
}

export const STATUS_COLORS: Partial<Record<DeliveryStatus, Color>> = {
  SUCCESS: 'green',
  RETRYING: 'yellow',
  FAILED: 'red',
};

export function printAttempt(output: Output, attempt: Attempt, { fullBody = false } = {}): void {
  const { number, trigger, at, url, response_code, response_time_ms, response_body, error } = attempt;
  const outcome = response_code ?? error?.code;
  const summary = `Attempt ${number} (${trigger}) at ${formatTime(at)}: ${outcome} in ${response_time_ms} ms`;
  output.printLine(`  ${summary}${url ? `, POST ${url}` : ''}`);
  if (error) output.printIndented(error.message);
  if (!response_body?.trim()) return;
  if (fullBody) output.printIndented(response_body);
  else output.printExcerpt(response_body);
  if (attempt.response_body_truncated) output.printLine('    [The response body is truncated.]', 'dim');
}

/**
 * Waits for a new attempt of each of `deliveries` and prints it. Sets a failure exit code unless each gets a 2xx.
 *
 * @param deliveries `attempts` is the attempt count before the command requested a new attempt.
 */
export async function reportAttempts(
  { process, output }: CliContext,
  client: Client,
  options: WaitOption,
  eventId: string,
  deliveries: { id: string; attempts?: number }[],
): Promise<void> {
  const deadlineMs = Date.now() + (options.wait ? ATTEMPT_WAIT_TIMEOUT_MS : 0);
  const results: DeliveryWithAttempts[] = [];

  for (const { id, attempts: previousCount = 0 } of deliveries) {
    const delivery = await waitForAttempt(client, id, previousCount, deadlineMs);
    const newAttempts = delivery.attempt_log.filter(({ number }) => number > previousCount);
    results.push(delivery);
    if (!options.json) printDelivery(output, delivery, newAttempts);
    if (!options.wait) continue;
    if (!isSuccessfulAttempt(newAttempts.at(-1))) process.exitCode = EXIT_CODES.failed;
    if (isAttemptPending(delivery, previousCount)) {
      output.printStderr(`The attempt has not finished yet. To check again: payhook deliveries show ${id}`, 'yellow');
    }
  }
  if (options.json) output.printJson({ event_id: eventId, deliveries: results });
}

/** Polls the delivery `id` until it has more than `previousCount` attempts, can get no more, or `deadlineMs` passes. */
async function waitForAttempt(
  client: Client,
  id: string,
  previousCount: number,
  deadlineMs: number,
): Promise<DeliveryWithAttempts> {
  for (let intervalMs = MIN_POLL_INTERVAL_MS; ; intervalMs = Math.min(intervalMs * 2, MAX_POLL_INTERVAL_MS)) {
    const delivery = await client.call('GET /v1/deliveries/{id}', { params: { id } });
    if (!isAttemptPending(delivery, previousCount) || Date.now() >= deadlineMs) return delivery;
    await sleep(intervalMs);
  }
}

// A replay of a SUCCESS delivery adds an attempt and leaves `status` unchanged.
const isAttemptPending = (delivery: DeliveryWithAttempts, previousCount: number): boolean =>
  delivery.attempts <= previousCount && (isNonTerminal(delivery) || delivery.status === 'SUCCESS');

function isSuccessfulAttempt(attempt: Attempt | undefined): boolean {
  const responseCode = attempt?.response_code ?? 0;
  return responseCode >= 200 && responseCode < 300;
}

function printDelivery(output: Output, delivery: DeliveryWithAttempts, newAttempts: Attempt[]): void {
  const { id, endpoint_id, status, next_retry_at } = delivery;
  const summary = `${id} to ${endpoint_id}: ${formatDeliveryStatus(delivery)}`;
  if (status === 'SUCCESS' && !isSuccessfulAttempt(newAttempts.at(-1))) {
    const replayState = newAttempts.length > 0 ? 'failed, and is not retried' : 'is pending';
    output.printLine(`${summary} from an earlier attempt; the replay ${replayState}`, 'yellow');
  } else {
    const nextRetry = next_retry_at ? `, next retry at ${formatTime(next_retry_at)}` : '';
    output.printLine(summary + nextRetry, STATUS_COLORS[status]);
  }
  for (const attempt of newAttempts) printAttempt(output, attempt);
}
