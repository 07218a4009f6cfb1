// What an observer of the API, Temporal and the receivers knows, and the invariants that follow from it.
import assert from 'node:assert';

/** `PAYHOOK_TIMEOUT` plus the documented 10 s. */
export const LEASE_MS = 15_000;

const isNonTerminal = ({ status }) => status === 'PENDING' || status === 'RETRYING';

export function createModel() {
  let sequence = 0;
  const posts = [];
  /** `isExcused`: a cancellation, a termination, an erasure or a disabling may have dropped it. */
  const replays: { deliveryId: string; sequence: number; isExcused: boolean }[] = [];
  /** Deliveries whose workflow was terminated since the reconciliation jobs last ran. */
  const orphanedIds = new Set<string>();
  /** By delivery, how many replays Payhook may learn of at a later time: Temporal signals and running recoveries. */
  const permittedPostCounts = new Map<string, number>();
  /** The deliveries that have an ordering key, in the order of acceptance. */
  const keyedDeliveries: { id: string; endpointId: string; orderingKey: string }[] = [];
  const orderedEndpointIds = new Set<string>();
  let isPaused = false;
  const listPosts = (deliveryId) => posts.filter((post) => post.deliveryId === deliveryId);

  /** `previous` is the snapshot from before the activity began. */
  function checkPostIsDue(post, previous, now) {
    const { deliveryId, number } = post;
    const earlierPosts = listPosts(deliveryId).filter((post) => post.state !== 'unsent');
    const leaseHolder = earlierPosts.find((post) => post.state !== 'recorded' && post.sentAt + LEASE_MS > now);
    assert(!leaseHolder, `Invariant 1: ${deliveryId} was sent again during the lease of an earlier POST.`);

    const recorded = earlierPosts.filter((post) => post.state === 'recorded');
    assert.equal(number, recorded.length + 1, `Invariant 1: ${deliveryId} repeated or skipped an attempt number.`);
    const lastSequence = Math.max(0, ...recorded.map((post) => post.sequence));
    const { status, next_retry_at } = previous.deliveries.get(deliveryId);
    const isReplayed = replays.some((replay) => replay.deliveryId === deliveryId && replay.sequence > lastSequence);
    const isDue = status === 'PENDING' || (status === 'RETRYING' && next_retry_at <= now);
    if (isDue || isReplayed) return;
    // A POST that is repeated after a lease expiry has the same number, and uses no second permit.
    const usedCount = new Set(recorded.flatMap((earlier) => (earlier.usesPermit ? earlier.number : []))).size;
    post.usesPermit = true;
    assert(
      usedCount < (permittedPostCounts.get(deliveryId) ?? 0),
      `Invariant 1: ${deliveryId} was sent while ${status}, with no retry or replay due.`,
    );
  }

  function checkOrder({ deliveryId }, { deliveries }, now) {
    const index = keyedDeliveries.findIndex(({ id }) => id === deliveryId);
    const { endpointId, orderingKey } = keyedDeliveries[index] ?? {};
    if (!orderedEndpointIds.has(endpointId)) return;
    for (const [otherIndex, other] of keyedDeliveries.entries()) {
      const stored = deliveries.get(other.id);
      if (!stored || otherIndex === index || other.endpointId !== endpointId || other.orderingKey !== orderingKey)
        continue;
      const isInFlight = listPosts(other.id).some(
        ({ state, sentAt }) => state === 'inFlight' && sentAt + LEASE_MS > now,
      );
      assert(!isInFlight, `Invariant 6: ${deliveryId} was sent during a POST of ${other.id}.`);
      assert(
        otherIndex > index || !isNonTerminal(stored),
        `Invariant 6: ${deliveryId} overtook ${other.id}, which is ${stored.status}.`,
      );
    }
  }

  function checkRecords({ deliveries }) {
    for (const { id, status, attempts } of deliveries.values()) {
      const recorded = listPosts(id).filter((post) => post.state === 'recorded');
      const hasSucceeded = recorded.some((post) => post.status === 200);
      assert.equal(
        status === 'SUCCESS',
        hasSucceeded,
        `Invariant 2: ${id} is ${status}, and a 2xx is ${hasSucceeded}.`,
      );
      assert(attempts <= recorded.length, `Invariant 1: ${id} counts ${attempts} of ${recorded.length} POSTs.`);
      assert(attempts >= recorded.length, `Invariant 2: ${id} has lost the record of a POST.`);
    }
  }

  function checkProgress({ deliveries, outbox, reorderingEndpointIds }, runs, now) {
    for (const { id, endpoint_id, ordering_key, is_blocked, status, next_retry_at } of deliveries
      .values()
      .filter(isNonTerminal)) {
      // After a change of `ordered`, the job releases a blocked delivery.
      const isHead = (other) =>
        other.endpoint_id === endpoint_id && other.ordering_key === ordering_key && !other.is_blocked;
      if (is_blocked && (deliveries.values().some(isHead) || reorderingEndpointIds.has(endpoint_id))) continue;
      const run = runs.get(id);
      const hasTimer = run !== undefined && (run.wakeAt ?? 0) <= Math.max(next_retry_at ?? 0, now + 1000);
      const awaitsReconciliation = status === 'RETRYING' && orphanedIds.has(id);
      assert(
        outbox.has(id) || hasTimer || awaitsReconciliation,
        `Invariant 3: nothing will wake ${id}, which is ${status}.`,
      );
    }
  }

  function checkLeases({ leases, outbox }, endpoints, now) {
    for (const post of posts.filter(({ state, sentAt }) => state === 'inFlight' && sentAt + LEASE_MS > now)) {
      const lease = leases.get(post.deliveryId);
      post.ownerToken ??= lease?.owner_token;
      post.hasOutboxEntry ??= outbox.has(post.deliveryId);
      assert(
        lease?.owner_token && lease.owner_token === post.ownerToken,
        `Invariant 4: ${post.deliveryId} lost its lease.`,
      );
      assert(
        !post.hasOutboxEntry || outbox.has(post.deliveryId),
        `Invariant 4: ${post.deliveryId} was dequeued in flight.`,
      );
    }
    for (const { id, max_concurrency } of endpoints) {
      const leaseCount = [...leases.values()].filter(
        (lease) => lease.endpoint_id === id && lease.expires_at > now,
      ).length;
      assert(leaseCount <= max_concurrency, `Invariant 4: ${id} has ${leaseCount} leases of ${max_concurrency}.`);
    }
  }

  return {
    orphanedIds,
    orderedEndpointIds,
    setPaused(value: boolean) {
      isPaused = value;
    },
    addDelivery({ id, endpoint_id }, orderingKey?: string) {
      if (orderingKey) keyedDeliveries.push({ id, endpointId: endpoint_id, orderingKey });
    },
    listPostsInFlight: () => posts.filter(({ state }) => state === 'inFlight'),

    addPost(post, previous, now) {
      assert(!isPaused, `Invariant 7: ${post.deliveryId} was sent during a pause.`);
      checkPostIsDue(post, previous, now);
      checkOrder(post, previous, now);
      posts.push({ ...post, state: 'inFlight', sentAt: now, sequence: ++sequence });
    },
    addReplay: (deliveryId: string, { isExcused = false } = {}) =>
      replays.push({ deliveryId, sequence: ++sequence, isExcused }),
    permitExtraPost: (deliveryId: string) =>
      permittedPostCounts.set(deliveryId, (permittedPostCounts.get(deliveryId) ?? 0) + 1),
    excuseReplays(deliveryIds: string[]) {
      for (const replay of replays) replay.isExcused ||= deliveryIds.includes(replay.deliveryId);
    },

    checkStep(snapshot, { temporal, endpoints, clock }) {
      checkRecords(snapshot);
      checkProgress(snapshot, temporal.runs, clock.now());
      checkLeases(snapshot, endpoints, clock.now());
    },

    /** Checks the state that is reached once every fault has ended and all work has run. */
    checkFinalState({ deliveries, outbox }, runs) {
      assert.deepEqual([...deliveries.values().filter(isNonTerminal)], [], 'Invariant 3: deliveries are stranded.');
      assert.deepEqual([...outbox.keys(), ...runs.keys()], [], 'Invariant 3: outbox entries or workflows remain.');
      for (const replay of replays.filter(({ isExcused }) => !isExcused)) {
        const isServed = listPosts(replay.deliveryId).some(
          (post) => post.state === 'recorded' && post.sequence > replay.sequence,
        );
        assert(isServed, `Invariant 5: no attempt followed the replay of ${replay.deliveryId}.`);
      }
    },
  };
}
