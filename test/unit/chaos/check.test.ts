import { expect, test } from 'vitest';
import { checkObservations } from '../../../chaos/check.ts';
import { createObservations } from '../../../chaos/observations.ts';

const buildPost = (attemptNumber, receivedAt, statusCode = 200, overrides = {}) => ({
  deliveryId: 'dlv_1',
  attemptNumber,
  nodeIndex: 0,
  endpointIndex: 0,
  receivedAt,
  respondedAt: receivedAt + 30,
  statusCode,
  isMalformed: false,
  ...overrides,
});

/** Builds a delivery with one log entry per response code. Entry n lasts from n × 10 s for 30 ms. */
const buildDelivery = (status, responseCodes, overrides = {}) => ({
  id: 'dlv_1',
  status,
  attempts: responseCodes.length,
  attempt_log: responseCodes.map((code, index) => ({
    number: index + 1,
    at: new Date((index + 1) * 10_000).toISOString(),
    response_code: code,
    response_time_ms: 30,
  })),
  ...overrides,
});

/** Builds matching POSTs and log entries, 10 s apart. */
const buildHistory = (status, statusCodes) => ({
  posts: statusCodes.map((code, index) => buildPost(index + 1, (index + 1) * 10_000, code)),
  deliveries: [buildDelivery(status, statusCodes)],
});
const withLog = (status, responseCodes, overrides = {}) => ({
  deliveries: [buildDelivery(status, responseCodes, overrides)],
});
const withReplay = (requestedAt) => ({
  acceptedReplays: [{ deliveryId: 'dlv_1', requestedAt, acceptedAt: requestedAt + 5 }],
});
const withFault = (action, target, startedAt, endedAt, nodeIndex = 0) => ({
  faults: [{ action, target, nodeIndex, startedAt, endedAt }],
});
const withExit = (exitedAt, overrides = {}) => ({
  exits: [{ nodeIndex: 0, exitedAt, exitCode: null, isInjected: true, ...overrides }],
});

/** Checks one event that succeeded at its first attempt, with `overrides` applied, and returns the violation kinds. */
function findViolationKinds(overrides) {
  const { violations } = checkObservations({
    ...createObservations([1, 1]),
    acceptedEvents: [{ id: 'evt_1', deliveries: [{ id: 'dlv_1' }] }],
    ...buildHistory('SUCCESS', [200]),
    ...Object.assign({}, ...overrides),
  });
  return [...new Set(violations.map(({ kind }) => kind))];
}

const NO_POSTS = { posts: [] };
/** Attempt 1 is sent twice, and both results are logged. */
const REPEATED = { posts: [buildPost(1, 10_000), buildPost(1, 60_000)], ...withLog('SUCCESS', [200, 200]) };
/** Attempt 1 is sent twice, and only the second result is logged. */
const RESENT = { posts: REPEATED.posts };
/** Node 0 gets a 200 that is not logged, then node 1 gets three 409s. */
const OVERTAKEN = {
  posts: [buildPost(1, 10_000), ...[1, 2, 3].map((n) => buildPost(n, 25_000 + n * 100, 409, { nodeIndex: 1 }))],
  ...withLog('FAILED', [409, 409, 409]),
};
const LONG_FREEZE = withFault('freeze', 'payhook', 10_010, 27_000);
const EGRESS_CRASH = withFault('kill', 'egress-proxy', 10_010, 11_000);
const ERROR_THEN_SUCCESS = { posts: [buildPost(2, 20_000)], ...withLog('SUCCESS', [null, 200]) };
const SELF_EXIT = withExit(50_000, { exitCode: 1, isInjected: false });

/** A second delivery, from node 1, whose POST arrives at `receivedAt`. */
const withSecondDelivery = (receivedAt, endpointIndex = 0) => ({
  acceptedEvents: [1, 2].map((n) => ({ id: `evt_${n}`, deliveries: [{ id: `dlv_${n}` }] })),
  posts: [buildPost(1, 10_000), buildPost(1, receivedAt, 200, { deliveryId: 'dlv_2', nodeIndex: 1, endpointIndex })],
  deliveries: ['dlv_1', 'dlv_2'].map((id) => buildDelivery('SUCCESS', [200], { id })),
});

test.for([
  ['lost', 'an event without a delivery', NO_POSTS, { acceptedEvents: [{ id: 'evt_1', deliveries: [] }] }],
  ['lost', 'a delivery that the API does not find', { deliveries: [] }],
  ['lost', 'FAILED after one client error', buildHistory('FAILED', [400])],
  ['lost', 'FAILED after three retryable errors', buildHistory('FAILED', [429, 500, null])],
  ['lost', 'CANCELLED without a request', buildHistory('CANCELLED', [])],

  ['stranded', 'no first attempt', buildHistory('PENDING', [])],
  ['stranded', 'no retry', buildHistory('RETRYING', [500])],

  ['misreported', 'SUCCESS after a 500', buildHistory('SUCCESS', [500])],
  ['misreported', 'a logged 200 that the receiver did not send', NO_POSTS],
  ['misreported', 'a 500 that is logged as 200', { posts: [buildPost(1, 10_000, 500)] }],
  ['misreported', 'a response that is logged twice', withLog('SUCCESS', [200, 200])],
  ['misreported', 'a 500 that is not logged', buildHistory('SUCCESS', [500, 200]), withLog('SUCCESS', [200])],
  ['misreported', 'an attempt count that differs from the log', withLog('SUCCESS', [200], { attempts: 2 })],

  ['lostSuccess', 'FAILED after a rejected replay', buildHistory('FAILED', [200, 409]), withReplay(15_000)],
  ['lostSuccess', 'a 200 that a frozen worker never records', OVERTAKEN, LONG_FREEZE],
  ['lostSuccess', 'an unlogged 200 that a resend masks', RESENT, LONG_FREEZE],
  ['lostSuccess', 'a logged 200 that does not change the status', buildHistory('RETRYING', [200]), withExit(10_100)],

  ['duplicatePost', 'an attempt that is sent twice', REPEATED],
  ['duplicatePost', 'a repeat with a kill 10 s later', REPEATED, withExit(20_000)],
  ['duplicatePost', 'a repeat with a kill 5 s earlier', REPEATED, withExit(5000)],
  ['duplicatePost', 'a repeat with a kill during the second POST only', REPEATED, withExit(60_010)],
  ['duplicatePost', 'a repeat with a kill of another node', REPEATED, withExit(10_010, { nodeIndex: 1 })],
  ['duplicatePost', 'a repeat with a Temporal outage', REPEATED, withFault('kill', 'temporal', 10_010, 50_000)],
  ['duplicatePost', 'a repeat with a 3 s database outage', REPEATED, withFault('pause', 'postgres', 10_010, 13_000)],
  ['duplicatePost', 'a repeat with a 7 s freeze', REPEATED, withFault('freeze', 'payhook', 10_010, 17_000)],
  ['duplicatePost', 'an attempt after a 2xx without a replay', buildHistory('SUCCESS', [200, 200])],
  ['duplicatePost', 'a retried replay of a SUCCESS', buildHistory('SUCCESS', [200, 500, 200]), withReplay(15_000)],
  ['duplicatePost', 'a second attempt for an early replay', buildHistory('SUCCESS', [200, 200]), withReplay(1000)],
  ['duplicatePost', 'a second delivery of an event', { posts: withSecondDelivery(20_000).posts }],

  ['concurrencyExceeded', 'two overlapping POSTs', withSecondDelivery(10_020)],
  ['concurrencyExceeded', 'an overlap with a killed worker’s POST', withSecondDelivery(10_020), withExit(10_010)],

  ['droppedReplay', 'a replay after the last attempt', withReplay(20_000)],
  ['droppedReplay', 'a replay during the last POST', withReplay(10_010)],

  ['wronglyConsumedAttempt', 'an error that no receiver caused', ERROR_THEN_SUCCESS],
  [
    'wronglyConsumedAttempt',
    'an attempt that starts during an egress proxy outage',
    ERROR_THEN_SUCCESS,
    withFault('kill', 'egress-proxy', 9500, 11_000),
  ],

  ['unexpectedResponse', 'a 500 from the API', { unexpectedResponses: ['POST /v1/events responded with status 500'] }],

  ['unexpectedExit', 'an exit without a fault', SELF_EXIT],
  ['unexpectedExit', 'an exit during another node’s fault', SELF_EXIT, withFault('reject', 'temporal', 0, 60_000, 1)],
  [
    'unexpectedExit',
    'exit code 0 during a fault',
    withExit(50_000, { exitCode: 0, isInjected: false }),
    withFault('reject', 'temporal', 0, 60_000),
  ],
])('the checker reports %s for %s', ([kind, , ...overrides]) => {
  expect(findViolationKinds(overrides)).toEqual([kind]);
});

test.for([
  ['a success at the first attempt'],
  ['a success after failures', buildHistory('SUCCESS', [null, 302, 202])],
  ['FAILED after three client errors', buildHistory('FAILED', [400, 400, 400])],
  ['a replay that the first attempt satisfies', withReplay(9000)],
  ['a rejected replay of a SUCCESS', buildHistory('SUCCESS', [200, 409]), withReplay(15_000)],
  ['a resend after a kill', RESENT, withExit(10_010)],
  [
    'a resend after a kill during a database outage',
    RESENT,
    withFault('pause', 'postgres', 10_010, 17_000),
    withExit(16_000),
  ],
  ['a resend after the egress proxy crashed', RESENT, EGRESS_CRASH],
  ['an error caused by a crash of the egress proxy', ERROR_THEN_SUCCESS, EGRESS_CRASH],
  ['FAILED after a 200 to a killed worker', OVERTAKEN, withExit(10_010)],
  ['a late 200 under the next free number', OVERTAKEN, withLog('SUCCESS', [409, 409, 409, 200]), LONG_FREEZE],
  [
    'a repeat after a database outage that outlasts the lease',
    REPEATED,
    withFault('kill', 'postgres', 10_010, 40_000, 1),
  ],
  [
    'a POST that a frozen worker sends after another worker has sent it',
    { ...REPEATED, posts: [buildPost(1, 26_000, 200, { nodeIndex: 1 }), buildPost(1, 27_010)] },
    LONG_FREEZE,
  ],
  ['consecutive POSTs', withSecondDelivery(10_030)],
  ['overlapping POSTs to different endpoints', withSecondDelivery(10_020, 1)],
  ['an overlap with an expired lease', withSecondDelivery(10_020), withFault('freeze', 'payhook', -7000, 9990)],
  ['a non-zero exit while Temporal rejects calls', SELF_EXIT, withFault('reject', 'temporal', 0, 60_000)],
])('the checker accepts %s', ([, ...overrides]) => {
  expect(findViolationKinds(overrides)).toEqual([]);
});
