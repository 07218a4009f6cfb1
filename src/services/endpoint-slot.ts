import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { computeLeaseExpiry } from '../domain/delivery.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import { computeNextSendTime, computeSendTime } from '../domain/endpoint-capacity.ts';
import { isSuspended } from '../domain/pause.ts';
import { acquireEndpointLease, readEndpointLoad, releaseEndpointLease } from '../store/endpoint-leases.ts';
import { lockEndpoints, updateEndpoint } from '../store/endpoints.ts';
import { readPauseState } from '../store/pause.ts';
import { runInTransaction, type ServiceContext } from './context.ts';

/**
 * Runs `sendRequest`, which sends one POST that belongs to no delivery, within the endpoint's concurrency and rate
 * limits. Resolves to undefined, without calling it, if the endpoint is paused, is deleted or has no capacity now.
 */
export async function runWithEndpointSlot<Result>(
  context: ServiceContext,
  endpointId: string,
  sendRequest: (endpoint: Endpoint) => Promise<Result>,
): Promise<Result | undefined> {
  const { clock, database, settings } = context;
  const ownerToken = randomUUID();
  const slot = await runInTransaction(context, async ({ transaction }) => {
    const [endpoint] = await lockEndpoints(transaction, [endpointId]);
    if (!endpoint || endpoint.deleted_at !== null || isSuspended(endpoint, await readPauseState(transaction))) return;
    const now = clock.now();
    const sendAt = computeSendTime(endpoint, await readEndpointLoad(transaction, endpointId, now), false, now);
    if (sendAt === null) return;
    const lease = { owner_token: ownerToken, expires_at: computeLeaseExpiry(sendAt + settings.timeoutMs) };
    if (!(await acquireEndpointLease(transaction, endpointId, lease, now))) return;
    if (endpoint.rate_limit !== null) {
      await updateEndpoint(transaction, {
        ...endpoint,
        next_send_at: computeNextSendTime(sendAt, endpoint.rate_limit),
      });
    }
    return { endpoint, delayMs: sendAt - now };
  });
  if (!slot) return undefined;

  try {
    await sleep(slot.delayMs);
    return await sendRequest(slot.endpoint);
  } finally {
    await database.runTransaction((transaction) => releaseEndpointLease(transaction, endpointId, ownerToken));
  }
}
