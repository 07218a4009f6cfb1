import {
  hasPendingAttempt,
  hasPendingReplay,
  isFirstAttempt,
  isLeaseActive,
  type OutboxEntry,
} from '../domain/delivery.ts';
import type { DeliveryState } from '../domain/delivery-commands.ts';
import type { EndpointRef } from '../domain/endpoint.ts';
import { computeCapacity } from '../domain/endpoint-capacity.ts';
import { isSuspended } from '../domain/pause.ts';
import type { WorkflowLabels } from '../domain/workflow-engine.ts';
import type { DeliveryChange } from '../store/delivery-changes.ts';
import { loadEventPayloads } from '../store/delivery-states.ts';
import { findQueuedEndpoints } from '../store/outbox.ts';
import { readPauseState } from '../store/pause.ts';
import { type AttemptLimiter, type AttemptSlot, type LeasedAttempt, leaseAttempt } from './attempts.ts';
import type { ServiceContext } from './context.ts';
import type { DeliveryBatch } from './delivery-batch.ts';
import type { DeliveryWriter } from './delivery-writer.ts';

export interface EndpointClaimRequest extends EndpointRef {
  maxCount: number;
}

/** An outbox entry whose slot is reserved, and whose workflow the dispatcher now has to start or signal. */
export interface Claim extends WorkflowLabels {
  /** False if the workflow, should there be one, only has to complete. */
  hasPendingAttempt: boolean;
  mayHaveWorkflow: boolean;
  /** The number of the pending replay, if there is one. */
  replayNumber: number | null;
}

export interface ClaimResult<Item> {
  request: EndpointClaimRequest;
  claims: Item[];
  /** What ended the claim: no entry is left, no capacity is left, `maxCount`, or another transaction's lock. */
  outcome: 'exhausted' | 'full' | 'limited' | 'locked';
  /** Whether an entry was left for the other kind of claim: workflow or direct. */
  hasPassedEntry: boolean;
}

/** Is called once, when the transaction of the claim starts. */
export type ClaimPlanner = () => EndpointClaimRequest[];

interface ClaimStrategy<Item> {
  /** Whether the entry is for this kind of claim. */
  accepts(state: DeliveryState): boolean;
  /** Takes one of the endpoint's slots. Returns undefined if this process has no capacity. */
  claim(batch: DeliveryBatch, request: EndpointClaimRequest, deliveryId: string): Item | undefined;
}

/** Returns the endpoints that have both a claimable outbox entry and capacity for it. */
export async function findDispatchableEndpoints({ database, clock }: ServiceContext): Promise<EndpointRef[]> {
  const now = clock.now();
  const pauseState = await readPauseState(database);
  if (pauseState.pausedAt !== null) return [];
  return (await findQueuedEndpoints(database, now))
    .filter((row) => !isSuspended(row, pauseState) && computeCapacity(row, row, now) > 0)
    .map(({ merchantId, endpointId }) => ({ merchantId, endpointId }));
}

/** Reserves slots for entries whose workflow is to be started or signalled, in the writer's next transaction. */
export function claimForWorkflows(
  writer: DeliveryWriter,
  planRequests: ClaimPlanner,
  { includesFirstAttempts = true } = {},
): Promise<ClaimResult<Claim>[]> {
  const strategy: ClaimStrategy<Claim> = {
    accepts: (state) => includesFirstAttempts || !isFirstAttempt(state),
    claim(batch, request, deliveryId) {
      const claim = toClaim(request, deliveryId, batch.getState(deliveryId));
      batch.apply(deliveryId, { type: 'claim' });
      return claim;
    },
  };
  const getRequests = memoize(planRequests);
  const apply = (batch: DeliveryBatch) => claimFromEndpoints(batch, getRequests(), strategy);
  return writer.submit({ phase: 'claim', getRequests, apply });
}

/** A first attempt that has begun, and its slot of this process, which the caller disposes. */
export interface DirectClaim {
  attempt: LeasedAttempt;
  slot: AttemptSlot;
}

/** Begins first attempts without a workflow, in the writer's next transaction. */
export async function claimFirstAttempts(
  writer: DeliveryWriter,
  planRequests: ClaimPlanner,
  limiter: AttemptLimiter,
): Promise<ClaimResult<DirectClaim>[]> {
  const uncommittedSlots: AttemptSlot[] = [];
  const releaseSlots = () => {
    for (const slot of uncommittedSlots.splice(0)) slot[Symbol.dispose]();
  };
  const strategy: ClaimStrategy<{ attempt: Omit<LeasedAttempt, 'payload'>; slot: AttemptSlot }> = {
    accepts: isFirstAttempt,
    claim(batch, _request, deliveryId) {
      const slot = limiter.createSlot();
      const attempt = leaseAttempt(batch, deliveryId, null, slot);
      if (attempt) uncommittedSlots.push(slot);
      else slot[Symbol.dispose]();
      return attempt && { attempt, slot };
    },
  };
  const getRequests = memoize(planRequests);

  async function apply(batch: DeliveryBatch): Promise<ClaimResult<DirectClaim>[]> {
    releaseSlots();
    const results = claimFromEndpoints(batch, getRequests(), strategy);
    const eventIds = results.flatMap(({ claims }) => claims.map(({ attempt }) => attempt.delivery.event_id));
    const payloads = await loadEventPayloads(batch.context.transaction, eventIds);
    return results.map((result) => ({
      ...result,
      claims: result.claims.map(({ attempt, slot }) => {
        const payload = payloads.get(attempt.delivery.event_id);
        if (!payload) throw new Error(`The event of ${attempt.delivery.id} does not exist.`);
        return { attempt: { ...attempt, payload }, slot };
      }),
    }));
  }
  return writer.submit({ phase: 'claim', getRequests, apply }).catch((error) => {
    releaseSlots();
    throw error;
  });
}

function memoize<Result>(compute: () => Result): () => Result {
  let result: Result | undefined;
  return () => (result ??= compute());
}

function claimFromEndpoints<Item>(
  batch: DeliveryBatch,
  requests: EndpointClaimRequest[],
  strategy: ClaimStrategy<Item>,
): ClaimResult<Item>[] {
  const changesByEndpoint = Map.groupBy(batch.listChanges(), ({ endpointId }) => endpointId);
  return requests.map((request) => {
    const claimableIds = listClaimableIds(changesByEndpoint.get(request.endpointId) ?? [], batch.now);
    return claimFromEndpoint(batch, request, claimableIds, strategy);
  });
}

/** An entry that `strategy` does not accept keeps its turn: a slot of the endpoint stays free for it. */
function claimFromEndpoint<Item>(
  batch: DeliveryBatch,
  request: EndpointClaimRequest,
  claimableIds: string[],
  strategy: ClaimStrategy<Item>,
): ClaimResult<Item> {
  const { endpointId } = request;
  const claims: Item[] = [];
  let passedCount = 0;
  const finishClaim = (outcome: ClaimResult<Item>['outcome']) => ({
    request,
    claims,
    outcome,
    hasPassedEntry: passedCount > 0,
  });
  if (!batch.holdsLock(endpointId)) return finishClaim('locked');
  if (batch.isSuspended(endpointId)) return finishClaim('full');

  const getCapacity = () => computeCapacity(batch.getEndpoint(endpointId), batch.getLoad(endpointId), batch.now);
  const maxCount = Math.min(request.maxCount, batch.getEndpoint(endpointId).max_concurrency);
  const deliveryIds = claimableIds.slice(0, maxCount);
  for (const deliveryId of deliveryIds) {
    // A publish takes no endpoint lock, so it can queue a delivery just after the endpoint was disabled.
    const { state } = batch.apply(deliveryId, { type: 'skip' });
    if (!state.outboxEntry) continue;
    if (getCapacity() <= passedCount) break;
    if (strategy.accepts(state)) {
      const claim = strategy.claim(batch, request, deliveryId);
      if (!claim) return finishClaim('limited');
      claims.push(claim);
    } else {
      passedCount++;
    }
  }
  if (passedCount === 0) batch.suppressNotification(endpointId);
  if (getCapacity() <= 0) return finishClaim('full');
  const hasMore = deliveryIds.length === maxCount && passedCount < Math.min(maxCount, getCapacity());
  return finishClaim(hasMore ? 'limited' : 'exhausted');
}

function listClaimableIds(changes: DeliveryChange[], now: number): string[] {
  const isClaimable = (entry: OutboxEntry | null): entry is OutboxEntry => entry !== null && entry.available_at <= now;
  return changes
    .flatMap(({ deliveryId, state: { outboxEntry, lease } }) =>
      isClaimable(outboxEntry) && !isLeaseActive(lease, now) ? { deliveryId, priority: outboxEntry.priority } : [],
    )
    .sort((a, b) => a.priority - b.priority || (a.deliveryId < b.deliveryId ? -1 : 1))
    .map(({ deliveryId }) => deliveryId);
}

const toClaim = (
  { merchantId, endpointId }: EndpointRef,
  deliveryId: string,
  { delivery, outboxEntry }: DeliveryState,
): Claim => ({
  deliveryId,
  merchantId,
  endpointId,
  eventId: delivery?.event_id ?? '',
  eventType: delivery?.event_type ?? '',
  hasPendingAttempt: hasPendingAttempt(delivery),
  mayHaveWorkflow: outboxEntry?.may_have_workflow === 1,
  replayNumber: delivery && hasPendingReplay(delivery) ? delivery.replays_requested : null,
});
