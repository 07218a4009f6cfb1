// Checks the invariants of docs/architecture.md against the observations of a run.
import { type FaultEffects, getFaultEffects, isExitExpected, isInterruptedByEgressCrash } from './fault-effects.ts';
import { isSuccessCode, type Observations, type Post, type Replay, type ReportedDelivery } from './observations.ts';

export const CLIENT_ERROR_LIMIT = 3;
/** The receiver's status codes that count towards `CLIENT_ERROR_LIMIT`. */
const CLIENT_ERROR_CODES: (number | null)[] = [400, 409];

export type ViolationKind =
  | 'lost'
  | 'stranded'
  | 'duplicatePost'
  | 'lostSuccess'
  | 'concurrencyExceeded'
  | 'droppedReplay'
  | 'misreported'
  | 'wronglyConsumedAttempt'
  | 'unexpectedResponse'
  | 'unexpectedExit';

export interface Violation {
  kind: ViolationKind;
  message: string;
}

type AnalyzedPost = Post & FaultEffects;

interface DeliveryHistory {
  delivery: ReportedDelivery;
  posts: AnalyzedPost[];
  replays: Replay[];
}

export function isNonTerminal({ status }: { status: string }): boolean {
  return status === 'PENDING' || status === 'RETRYING';
}

/** Whether the sender of `post` stayed alive, connected and the owner of its lease. */
function isUnaffected(post: AnalyzedPost): boolean {
  return !post.mayBeUnrecorded && !post.mayHaveExpiredLease;
}

/** Returns the multiset difference of `values` and `valuesToRemove`. */
function subtractValues<T>(values: T[], valuesToRemove: T[]): T[] {
  return valuesToRemove.reduce((remaining, value) => {
    return remaining.includes(value) ? remaining.toSpliced(remaining.indexOf(value), 1) : remaining;
  }, values);
}

/** Invariants 2 and 3: the final status follows from the receiver's responses. */
function* checkStatus({ delivery, posts }: DeliveryHistory): Generator<Violation> {
  const { status, attempt_log: attemptLog } = delivery;
  const successfulPosts = posts.filter(({ statusCode }) => isSuccessCode(statusCode));
  const hasLoggedSuccess = attemptLog.some((attempt) => isSuccessCode(attempt.response_code));
  const clientErrorCount = attemptLog.filter((attempt) => CLIENT_ERROR_CODES.includes(attempt.response_code)).length;

  if (status === 'SUCCESS') {
    if (!hasLoggedSuccess) yield { kind: 'misreported', message: 'is SUCCESS without a 2xx in its attempt log' };
  } else if (hasLoggedSuccess || successfulPosts.some((post) => !post.mayBeUnrecorded)) {
    yield { kind: 'lostSuccess', message: `is ${status}, although a live worker received a 2xx` };
  } else if (isNonTerminal(delivery)) {
    yield { kind: 'stranded', message: `is still ${status}` };
  } else if (status !== 'FAILED' || clientErrorCount < CLIENT_ERROR_LIMIT) {
    yield { kind: 'lost', message: `is ${status} after ${clientErrorCount} client errors` };
  }
}

/**
 * The attempt log has exactly the receiver's responses. They are matched by status code and not by number, because a
 * result that is recorded after its lease expired gets the next free number.
 */
function* checkAttemptLog({ delivery, posts }: DeliveryHistory, observations: Observations): Generator<Violation> {
  const { attempts, attempt_log: attemptLog } = delivery;
  if (attempts !== attemptLog.length || attemptLog.some(({ number }, index) => number !== index + 1)) {
    const numbers = attemptLog.map(({ number }) => number);
    yield { kind: 'misreported', message: `has ${attempts} attempts, but logs the numbers [${numbers}]` };
  }

  const loggedCodes = attemptLog.map((attempt) => attempt.response_code);
  const receivedCodes = posts.filter((post) => !post.mayBeUnrecorded).map((post) => post.statusCode);
  for (const statusCode of subtractValues(receivedCodes, loggedCodes)) {
    const kind = isSuccessCode(statusCode) ? 'lostSuccess' : 'misreported';
    yield { kind, message: `does not log a response with status ${statusCode} that a live worker received` };
  }

  const codesToMatch = attemptLog
    .filter((attempt) => attempt.response_code !== null || !isInterruptedByEgressCrash(attempt, observations))
    .map((attempt) => attempt.response_code);
  const sentCodes = posts.map((post) => post.statusCode);
  for (const statusCode of subtractValues(codesToMatch, sentCodes)) {
    if (statusCode === null) yield { kind: 'wronglyConsumedAttempt', message: 'logs an error that no receiver caused' };
    else yield { kind: 'misreported', message: `logs status ${statusCode}, which the receiver did not send` };
  }
}

/** Invariant 1: each attempt is sent once, and after a 2xx there is one attempt per outstanding replay at most. */
function* checkDuplicates({ posts, replays }: DeliveryHistory): Generator<Violation> {
  const postsByAttempt = Map.groupBy(posts, (post) => post.attemptNumber);
  for (const [attemptNumber, repeatedPosts] of postsByAttempt) {
    // A POST whose result may have been lost explains a later one, and one with an expired lease also an earlier one.
    const unexplainedPosts = repeatedPosts.filter((post, index) =>
      index === repeatedPosts.length - 1 ? !post.mayHaveExpiredLease : isUnaffected(post),
    );
    if (unexplainedPosts.length > 1) {
      yield { kind: 'duplicatePost', message: `sent attempt ${attemptNumber} ${repeatedPosts.length} times` };
    }
  }

  const success = posts.find((post) => isSuccessCode(post.statusCode) && isUnaffected(post));
  if (!success) return;
  const laterCount = [...postsByAttempt.keys()].filter((number) => number > success.attemptNumber).length;
  const replayCount = replays.filter(({ acceptedAt }) => acceptedAt >= success.earliestBeginAt).length;
  if (laterCount > replayCount) {
    const message = `made ${laterCount} attempts after a 2xx, with ${replayCount} outstanding replays`;
    yield { kind: 'duplicatePost', message };
  }
}

/** Invariant 5: an attempt follows each accepted replay. */
function* checkReplays(
  { delivery, posts, replays }: DeliveryHistory,
  observations: Observations,
): Generator<Violation> {
  const interruptedAttempts = delivery.attempt_log.filter((attempt) =>
    isInterruptedByEgressCrash(attempt, observations),
  );
  const attemptTimes = [
    ...posts.map((post) => post.receivedAt),
    ...interruptedAttempts.map(({ at }) => Date.parse(at)),
  ];
  for (const { requestedAt } of replays) {
    if (attemptTimes.some((time) => time >= requestedAt)) continue;
    yield {
      kind: 'droppedReplay',
      message: `has no attempt after the replay at ${new Date(requestedAt).toISOString()}`,
    };
  }
}

/** Returns, for each POST with a valid lease, how many such POSTs its endpoint had in flight when it arrived. */
function measureConcurrency(posts: AnalyzedPost[]): { post: Post; inFlightCount: number }[] {
  const inFlightByEndpoint = new Map<number, Post[]>();
  const leasedPosts = posts.filter((post) => !post.mayHaveExpiredLease && !post.mayHaveLostTunnel);
  return leasedPosts.map((post) => {
    const earlierPosts = inFlightByEndpoint.get(post.endpointIndex) ?? [];
    const inFlight = [...earlierPosts.filter(({ respondedAt }) => respondedAt > post.receivedAt), post];
    inFlightByEndpoint.set(post.endpointIndex, inFlight);
    return { post, inFlightCount: inFlight.length };
  });
}

function* checkDeliveries(observations: Observations, posts: AnalyzedPost[]): Generator<Violation> {
  const { acceptedEvents, acceptedReplays, deliveries } = observations;
  const deliveriesById = new Map(deliveries.map((delivery) => [delivery.id, delivery]));
  const postsByDelivery = Map.groupBy(posts, (post) => post.deliveryId);
  const replaysByDelivery = Map.groupBy(acceptedReplays, (replay) => replay.deliveryId);
  const acceptedIds = new Set(acceptedEvents.flatMap((event) => event.deliveries.map(({ id }) => id)));

  for (const event of acceptedEvents) {
    if (event.deliveries.length === 0) yield { kind: 'lost', message: `${event.id} has no delivery` };
  }
  for (const id of new Set(postsByDelivery.keys()).difference(acceptedIds)) {
    yield { kind: 'duplicatePost', message: `${id} was sent, but is in no response to a publish` };
  }
  for (const id of acceptedIds) {
    const delivery = deliveriesById.get(id);
    if (!delivery) {
      yield { kind: 'lost', message: `${id} is not found by the API` };
      continue;
    }
    const history = { delivery, posts: postsByDelivery.get(id) ?? [], replays: replaysByDelivery.get(id) ?? [] };
    for (const checkHistory of [checkStatus, checkAttemptLog, checkDuplicates, checkReplays]) {
      for (const { kind, message } of checkHistory(history, observations)) yield { kind, message: `${id} ${message}` };
    }
  }
}

/** Returns the violations, which must be none, and counts that show how much of the run the checks apply to. */
export function checkObservations(observations: Observations) {
  const { concurrencyLimits, exits, unexpectedResponses } = observations;
  const posts = observations.posts.map((post) => ({ ...post, ...getFaultEffects(post, observations) }));
  const violations = checkDeliveries(observations, posts).toArray();

  // Invariant 4.
  let postsAtLimitCount = 0;
  for (const { post, inFlightCount } of measureConcurrency(posts)) {
    const limit = concurrencyLimits[post.endpointIndex];
    if (inFlightCount === limit) postsAtLimitCount++;
    if (inFlightCount <= limit) continue;
    const message = `${post.deliveryId} was request ${inFlightCount} in flight, with max_concurrency ${limit}`;
    violations.push({ kind: 'concurrencyExceeded', message });
  }

  for (const message of unexpectedResponses) violations.push({ kind: 'unexpectedResponse', message });
  for (const { nodeIndex, exitCode, exitedAt } of exits.filter((exit) => !isExitExpected(exit, observations))) {
    const message = `node ${nodeIndex} exited with code ${exitCode} at ${new Date(exitedAt).toISOString()}`;
    violations.push({ kind: 'unexpectedExit', message });
  }
  return { violations, postsAtLimitCount, affectedPostCount: posts.filter((post) => !isUnaffected(post)).length };
}
