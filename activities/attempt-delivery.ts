import { setTimeout as sleep } from 'node:timers/promises';
import { type CompletedAttempt, type Delivery, hasPendingAttempt, isAttemptInFlight } from '../src/domain/delivery.ts';
import type { DeliveryState, WorkflowInput } from '../src/domain/delivery-commands.ts';
import { getTerminalDecision } from '../src/domain/retry-policy.ts';
import { InfrastructureError } from '../src/http-client/errors.ts';
import type { HttpClient } from '../src/http-client/index.ts';
import {
  type AttemptLimiter,
  beginAttempt,
  type LeasedAttempt,
  recordAttemptWithRetry,
} from '../src/services/attempts.ts';
import { type DeliveryWriter, submitCommand } from '../src/services/delivery-writer.ts';
import { buildEndpointRequest, decryptCredentials } from '../src/services/endpoint-credentials.ts';
import { buildHeaders } from '../src/signing/request.ts';
import type { Metrics } from '../src/telemetry/metrics.ts';
import type { SpanResult } from '../src/telemetry/tracer.ts';
import type { AttemptResult, DeliverySummary } from '../workflows/contract.ts';

export interface AttemptDependencies {
  writer: DeliveryWriter;
  httpClient: HttpClient;
  limiter: AttemptLimiter;
  metrics: Metrics;
  userAgent: string;
}

const IN_FLIGHT_RECHECK_MS = 1000;
/** The dispatcher signals a queued delivery. This only bounds the wait if its outbox entry is ever lost. */
const QUEUED_RECHECK_MS = 3600_000;

/** Begins, signs, sends and records the delivery's due attempt, if it has one. */
export async function attemptDelivery(
  dependencies: AttemptDependencies,
  deliveryId: string,
  workflow: WorkflowInput,
): Promise<AttemptResult | null> {
  const { writer, limiter } = dependencies;
  using slot = limiter.createSlot();
  const reportBegun = limiter.trackBegin(deliveryId);
  const begun = await beginAttempt(writer, deliveryId, workflow, slot).finally(reportBegun);
  const state = begun.leasedAttempt ? await executeAttempt(dependencies, begun.leasedAttempt) : begun.state;
  return (
    state.delivery && {
      state: toDeliverySummary(state.delivery),
      wakeAt: computeWakeTime(state, writer.context.clock.now()),
    }
  );
}

/** Signs, sends and records an attempt that has begun. A direct first attempt calls it too. */
export async function executeAttempt(dependencies: AttemptDependencies, leased: LeasedAttempt): Promise<DeliveryState> {
  const { writer, metrics } = dependencies;
  const { id: delivery_id, merchant_id, endpoint_id, event_id, event_type } = leased.delivery;
  const span = writer.context.tracer?.startSpan('client', leased.payload.traceparent);
  const completed = await sendRequest(dependencies, leased).catch(async (error) => {
    await submitCommand(writer, delivery_id, { type: 'abandonAttempt', ownerToken: leased.ownerToken });
    throw error;
  });
  span?.end(describeSpan(leased, completed));
  const state = await recordAttemptWithRetry(writer, completed, leased.endpoint);

  metrics.observeAttempt(completed.attempt, leased.delivery);
  const { number: attempt, trigger, response_code, response_time_ms, error_code: error } = completed.attempt;
  const ids = { delivery_id, merchant_id, endpoint_id, event_id, event_type };
  const summary = state.delivery && toDeliverySummary(state.delivery);
  writer.context.log.info({ ...ids, attempt, trigger, response_code, response_time_ms, error, ...summary }, 'attempt');
  return state;
}

/** Rejects only for an infrastructure error. Whatever the receiver does is a completed attempt. */
async function sendRequest(
  { writer, httpClient, userAgent }: AttemptDependencies,
  leased: LeasedAttempt,
): Promise<CompletedAttempt> {
  const {
    delivery,
    endpoint,
    payload: { body },
    trigger,
    ownerToken,
    sendAt,
    sendBefore,
    isDirect,
  } = leased;
  const { clock } = writer.context;
  if (sendAt > clock.now()) await sleep(sendAt - clock.now());
  const at = clock.now();
  if (at >= sendBefore)
    throw new InfrastructureError('The process stalled, and the lease would expire during the POST.');

  const credentials = decryptCredentials(writer.context, endpoint);
  const { secret, previousSecret } = credentials;
  const number = delivery.attempts + 1;
  const headers = buildHeaders({
    deliveryId: delivery.id,
    eventId: delivery.event_id,
    number,
    body,
    secret,
    previousSecret,
    userAgent,
  });
  const { outcome, ...result } = await httpClient.send(buildEndpointRequest(endpoint, credentials, { headers, body }));
  return {
    outcome,
    isDirect,
    cycleNumber: delivery.cycle_number,
    replaysRequested: delivery.replays_requested,
    attempt: {
      delivery_id: delivery.id,
      number,
      trigger,
      at,
      response_code: outcome.kind === 'response' ? outcome.status : null,
      response_time_ms: result.timeMs,
      response_body: result.body,
      is_body_truncated: result.isBodyTruncated ? 1 : 0,
      error_code: result.error?.code ?? null,
      error_message: result.error?.message ?? null,
      url_version: endpoint.url_version,
      owner_token: ownerToken,
    },
  };
}

const describeSpan = ({ delivery, endpoint }: LeasedAttempt, { attempt, outcome }: CompletedAttempt): SpanResult => ({
  name: 'attempt',
  isError: getTerminalDecision(outcome)?.status !== 'SUCCESS',
  attributes: {
    'server.address': new URL(endpoint.url).hostname,
    'http.request.method': 'POST',
    'http.response.status_code': attempt.response_code ?? undefined,
    'error.type': attempt.error_code ?? undefined,
    'payhook.merchant_id': delivery.merchant_id,
    'payhook.endpoint_id': delivery.endpoint_id,
    'payhook.event_id': delivery.event_id,
    'payhook.event_type': delivery.event_type,
    'payhook.delivery_id': delivery.id,
    'payhook.attempt': attempt.number,
    'payhook.trigger': attempt.trigger,
  },
});

function computeWakeTime({ delivery, outboxEntry, lease }: DeliveryState, now: number): number | null {
  if (isAttemptInFlight(lease, now)) return now + IN_FLIGHT_RECHECK_MS;
  // A blocked delivery costs Temporal nothing: the dispatcher starts a new run when it is unblocked.
  if (!hasPendingAttempt(delivery) || delivery?.is_blocked) return null;
  return outboxEntry ? now + QUEUED_RECHECK_MS : (delivery?.next_retry_at ?? now);
}

export const toDeliverySummary = ({
  status,
  stop_reason,
  attempts,
  response_code,
  next_retry_at,
}: Delivery): DeliverySummary => ({
  status,
  stop_reason,
  attempts,
  response_code,
  next_retry_at: next_retry_at === null ? null : new Date(next_retry_at).toISOString(),
});
