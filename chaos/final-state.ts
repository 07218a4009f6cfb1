import { setTimeout as sleep } from 'node:timers/promises';
import { repeatOperation } from '../bench/measure.ts';
import type { Api } from '../test/support/api.ts';
import { waitUntil } from '../test/support/processes.ts';
import { isNonTerminal } from './check.ts';
import type { Observations, ReportedDelivery } from './observations.ts';

const POLL_INTERVAL_MS = 500;
const READ_CONCURRENCY = 8;
/** The time for the last responses to be recorded. It exceeds the receiver's slowest response. */
const QUIESCENCE_MS = 2000;

/** Returns the delivery with its attempt log, or undefined if the API responds with 404. */
async function readDelivery(api: Api, deliveryId: string): Promise<ReportedDelivery | undefined> {
  const response = await waitUntil(`GET /v1/deliveries/${deliveryId} to respond with 200 or 404`, async () => {
    const candidate = await api.get(`/v1/deliveries/${deliveryId}`);
    return [200, 404].includes(candidate.status) ? candidate : undefined;
  });
  return response.status === 200 ? response.body : undefined;
}

async function hasPendingWork(api: Api, { acceptedReplays, posts }: Observations): Promise<boolean> {
  for (const status of ['PENDING', 'RETRYING']) {
    const response = await api.get(`/v1/deliveries?limit=1&status=${status}`).catch(() => undefined);
    if (response?.body?.data?.length !== 0) return true;
  }
  // The status of a SUCCESS delivery does not show that a replay is pending.
  const lastPostTimes = new Map(posts.map((post) => [post.deliveryId, post.receivedAt]));
  return acceptedReplays.some(({ deliveryId, requestedAt }) => (lastPostTimes.get(deliveryId) ?? 0) < requestedAt);
}

/**
 * Waits until no attempt is pending or `stallSignal` is aborted, then returns the accepted deliveries. It reads them
 * again if a POST arrives meanwhile, so that their attempt logs are comparable with `observations.posts`. Rejects if
 * `signal` is aborted.
 */
export async function readFinalDeliveries(
  api: Api,
  observations: Observations,
  { stallSignal, signal }: { stallSignal: AbortSignal; signal: AbortSignal },
): Promise<ReportedDelivery[]> {
  const { acceptedEvents, posts } = observations;
  const deliveriesById = new Map<string, ReportedDelivery | undefined>();
  let staleIds = acceptedEvents.flatMap(({ deliveries }) => deliveries.map(({ id }) => id));

  while (staleIds.length > 0) {
    while (!stallSignal.aborted && (await hasPendingWork(api, observations)))
      await sleep(POLL_INTERVAL_MS, undefined, { signal });
    const postCount = posts.length;
    await sleep(QUIESCENCE_MS, undefined, { signal });
    await repeatOperation(staleIds.length, READ_CONCURRENCY, async (index) => {
      deliveriesById.set(staleIds[index], await readDelivery(api, staleIds[index]));
    });
    if (stallSignal.aborted) break;
    const nonTerminalEntries = [...deliveriesById].filter(([, delivery]) => delivery && isNonTerminal(delivery));
    staleIds = [...nonTerminalEntries.map(([id]) => id), ...posts.slice(postCount).map((post) => post.deliveryId)];
  }
  return [...deliveriesById.values()].filter((delivery) => delivery !== undefined);
}
