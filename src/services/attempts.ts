import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import { type CompletedAttempt, type Delivery, isLeaseActive } from '../domain/delivery.ts';
import type { DeliveryState, WorkflowInput } from '../domain/delivery-commands.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import { computeSendTime } from '../domain/endpoint-capacity.ts';
import { updateEndpointHealth } from '../domain/endpoint-health.ts';
import type { AttemptTrigger } from '../domain/enums.ts';
import { getTerminalDecision } from '../domain/retry-policy.ts';
import { type EventPayload, isAttemptRecorded } from '../store/delivery-states.ts';
import { DatabaseUnavailableError } from '../store/errors.ts';
import { stopRecoveries } from '../store/recoveries.ts';
import { recordAuditEntry } from './audit.ts';
import type { DeliveryBatch } from './delivery-batch.ts';
import type { DeliveryWriter } from './delivery-writer.ts';
import { truncateToHour } from './endpoint-stats.ts';

/** One of the `PAYHOOK_CONCURRENCY` slots of this process. Disposing releases it. */
export interface AttemptSlot extends Disposable {
  /** Returns false if the process, or the merchant's share of it, is full. A second call takes no second slot. */
  tryAcquire(merchantId: string): boolean;
}

/** Bounds the attempts of this process. The dispatcher paces itself by the same counts. */
export interface AttemptLimiter {
  createSlot(): AttemptSlot;
  /** Returns the function that tells the dispatcher that `beginAttempt` has finished, with or without a slot. */
  trackBegin(deliveryId: string): () => void;
}

/** The right to send one POST, and all that it needs. */
export interface LeasedAttempt {
  delivery: Delivery;
  endpoint: Endpoint;
  payload: EventPayload;
  trigger: AttemptTrigger;
  ownerToken: string;
  sendAt: number;
  /** A POST that is sent at or after this time could outlast its lease. */
  sendBefore: number;
  isDirect: boolean;
}

export interface BeginAttemptResult {
  state: DeliveryState;
  /** Undefined if no attempt is due, there is no capacity, or another attempt is in flight. */
  leasedAttempt?: LeasedAttempt;
}

const RECORD_RETRY_MS = 200;

/** Begins the due attempt of a workflow's delivery. */
export async function beginAttempt(
  writer: DeliveryWriter,
  deliveryId: string,
  workflow: WorkflowInput,
  slot: AttemptSlot,
): Promise<BeginAttemptResult> {
  function apply(batch: DeliveryBatch): BeginAttemptResult {
    const leased = leaseAttempt(batch, deliveryId, workflow, slot);
    return {
      state: batch.getState(deliveryId),
      leasedAttempt: leased && { ...leased, payload: batch.getPayload(deliveryId) },
    };
  }
  await writer.pacer.waitBeforeBegin();
  return writer.submit({ phase: 'begin', deliveryId, apply });
}

/** Applies `beginAttempt` to a loaded delivery. Returns undefined unless a POST is to be sent. */
export function leaseAttempt(
  batch: DeliveryBatch,
  deliveryId: string,
  workflow: WorkflowInput | null,
  slot: AttemptSlot,
): Omit<LeasedAttempt, 'payload'> | undefined {
  const { timeoutMs } = batch.context.settings;
  const ownerToken = generateOwnerToken();
  const sendAt = findSendTime(batch, batch.getState(deliveryId), slot);
  const { state, effects } = batch.apply(deliveryId, { type: 'beginAttempt', ownerToken, sendAt, timeoutMs, workflow });
  const { delivery, lease } = state;
  const send = effects.find((effect) => effect.type === 'sendRequest');
  if (!send || !delivery || !lease) return undefined;
  return {
    delivery,
    endpoint: batch.getEndpoint(delivery.endpoint_id),
    ownerToken,
    trigger: send.trigger,
    sendAt: send.sendAt,
    sendBefore: lease.expires_at - timeoutMs,
    isDirect: workflow === null,
  };
}

/** `randomUUID` draws on a cache of random bytes, which `randomBytes` does not. The last 12 digits are all random. */
const generateOwnerToken = (): string => randomUUID().slice(-12);

function findSendTime(batch: DeliveryBatch, { delivery, lease }: DeliveryState, slot: AttemptSlot): number | null {
  if (!delivery || batch.isSuspended(delivery.endpoint_id)) return null;
  const endpoint = batch.getEndpoint(delivery.endpoint_id);
  const sendAt = computeSendTime(endpoint, batch.getLoad(endpoint.id), isLeaseActive(lease, batch.now), batch.now);
  // The dispatcher checks the process's capacity too, but a retry's timer does not go through it.
  return sendAt !== null && slot.tryAcquire(endpoint.merchant_id) ? sendAt : null;
}

/** Commits an attempt together with all that follows from it. Calling it again changes nothing. */
export function recordAttempt(writer: DeliveryWriter, completed: CompletedAttempt): Promise<DeliveryState> {
  const { delivery_id: deliveryId, number, owner_token } = completed.attempt;

  async function apply(batch: DeliveryBatch): Promise<DeliveryState> {
    const state = batch.getState(deliveryId);
    if (state.delivery) {
      // An earlier call may have committed although it reported an error.
      const mayBeRecorded = state.delivery.attempts >= number;
      if (mayBeRecorded && (await isAttemptRecorded(batch.context.transaction, deliveryId, owner_token))) return state;
      await applyToEndpoint(batch, batch.getEndpoint(state.delivery.endpoint_id), completed);
    }
    return batch.apply(deliveryId, { type: 'recordAttempt', ...completed }).state;
  }
  return writer.submit({ phase: 'update', deliveryId, apply });
}

async function applyToEndpoint(batch: DeliveryBatch, previous: Endpoint, completed: CompletedAttempt): Promise<void> {
  const { context, now } = batch;
  const { attempt, outcome } = completed;
  // The response of a URL that has been replaced says nothing about the new one.
  if (previous.url_version !== attempt.url_version || previous.deleted_at !== null) return;

  const { disableAfterMs } = context.settings;
  const resumedAt = batch.getResumeTime(previous.id);
  const { endpoint, alerts } = updateEndpointHealth(previous, completed, { now, disableAfterMs, resumedAt });
  const successes = Number(getTerminalDecision(outcome)?.status === 'SUCCESS');
  batch.updateEndpoint(endpoint);
  batch.emitAlerts(endpoint, alerts);
  batch.addHourlyStats({
    endpoint_id: endpoint.id,
    hour: truncateToHour(attempt.at),
    successes,
    failures: 1 - successes,
    total_ms: attempt.response_time_ms,
  });
  if (endpoint.disabled_reason === previous.disabled_reason) return;
  await stopRecoveries(context.transaction, endpoint.id);
  await recordAuditEntry(context, {
    merchantId: endpoint.merchant_id,
    action: 'endpoint.disabled',
    targetId: endpoint.id,
  });
}

/**
 * Records an attempt through a database outage of any length: the POST has been sent, so only its record is retried.
 * If the database rejects the record itself, it is stored without the receiver's text.
 */
export async function recordAttemptWithRetry(
  writer: DeliveryWriter,
  completed: CompletedAttempt,
  endpoint: Endpoint,
): Promise<DeliveryState> {
  const { log, outboxEvents } = writer.context;
  const logFields = { delivery_id: completed.attempt.delivery_id };
  const recordWhenAvailable = (record: CompletedAttempt) =>
    pRetry(() => recordAttempt(writer, record), {
      retries: Number.POSITIVE_INFINITY,
      minTimeout: RECORD_RETRY_MS,
      factor: 1,
      shouldRetry({ error, attemptNumber }) {
        const isUnavailable = error instanceof DatabaseUnavailableError;
        if (isUnavailable && attemptNumber === 1)
          log.warn({ err: error, ...logFields }, 'attempt record failed and will be retried');
        return isUnavailable;
      },
    });

  if (!completed.isDirect) await writer.pacer.waitBeforeRecord();
  // The record frees a slot, and a claim that joins the same transaction can take it.
  outboxEvents.emit('leaseReleased', { merchantId: endpoint.merchant_id, endpointId: endpoint.id });
  return recordWhenAvailable(completed).catch((error) => {
    log.error({ err: error, ...logFields }, 'attempt record was rejected; storing it without response text');
    const attempt = { ...completed.attempt, response_body: null, error_message: null };
    return recordWhenAvailable({ ...completed, attempt });
  });
}
