import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decideRetry, getTerminalDecision, startCycle } from '../../../src/domain/retry-policy.ts';
import { readSettings } from '../../../src/main/settings/index.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, NOW as STARTED_AT } from './builders.ts';

const DELAYS_MS = [1, 5, 15, 60, 180, 360, 720, 1440, 1440].map((minutes) => minutes * MINUTE_MS);
const DEADLINE = STARTED_AT + 72 * HOUR_MS;
/** Exceeds the attempt count of any cycle. */
const STEP_COUNT = 12;

const { policy: defaultPolicy } = await readSettings(createIsolatedEnv(), 'live');

const buildResponse = (status, retryAfterMs?) => ({ kind: 'response', status, retryAfterMs });
const generateInteger = (min, max) => fc.integer({ min, max });

const transportErrors = fc
  .constantFrom('timeout', 'dns', 'tls', 'connection', 'blocked_address', 'invalid_response')
  .map((code) => ({ kind: 'transportError', code }));
const retryableFailures = fc.oneof(
  transportErrors,
  fc.oneof(generateInteger(300, 399), fc.constantFrom(408, 425, 429), generateInteger(500, 599)).map(buildResponse),
);
const clientErrors = generateInteger(400, 499)
  .filter((status) => ![408, 410, 425, 429].includes(status))
  .map((status) => ({ ...buildResponse(status), isClientError: true }));
const retryAfterResponses = fc
  .tuple(fc.constantFrom(429, 503), generateInteger(0, 80 * HOUR_MS))
  .map((parameters) => buildResponse(...parameters));
const anyFailures = fc.oneof(retryableFailures, clientErrors, retryAfterResponses);
const randomValues = fc.oneof(
  fc.constantFrom(0, 1),
  generateInteger(0, 1000).map((value) => value / 1000),
);

/** Each step is an attempt that takes up to 5 s, and whose retry begins up to `maxLagMs` late. */
function generateSteps(outcome, maxLagMs = 0) {
  const timing = { durationMs: generateInteger(0, 5000), lagMs: generateInteger(0, maxLagMs) };
  return fc.array(fc.record({ outcome, random: randomValues, ...timing }), {
    minLength: STEP_COUNT,
    maxLength: STEP_COUNT,
  });
}

const buildStep = (outcome, random = 0.5) => ({ outcome, random, durationMs: 0, lagMs: 0 });

/** Runs a cycle to its end, and returns each attempt with its decision. */
function runCycle(steps) {
  const attempts = [];
  let [cycle, at] = [startCycle(defaultPolicy, STARTED_AT), STARTED_AT];
  for (const { outcome, random, durationMs, lagMs } of steps) {
    const now = at + durationMs;
    const decision = decideRetry(cycle, outcome, { at, now, endpointFailureCount: 1 }, random);
    attempts.push({ at, now, outcome, ...decision });
    if (decision.status !== 'RETRYING') break;
    [cycle, at] = [decision.cycle, Math.max(now, decision.retryAt) + lagMs];
  }
  return attempts;
}

const runUniformCycle = (outcome, random?) => runCycle(Array(STEP_COUNT).fill(buildStep(outcome, random)));
const checkProperty = (...parameters) => fc.assert(fc.property(...parameters), { seed: 72, numRuns: 200 });
const checkCycles = (stepLists, check) => checkProperty(stepLists, (steps) => void check(runCycle(steps)));

describe('a retry cycle with the default policy', () => {
  test.for([
    [[200], 'SUCCESS', null],
    [[204], 'SUCCESS', null],
    [[299], 'SUCCESS', null],
    [[408, 425, 429, 408, 201], 'SUCCESS', null],
    [[301, 304, 307, 308, 200], 'SUCCESS', null],
    [[400, 404, 200], 'SUCCESS', null],
    [[500, 502, 503, 504, 599, 500, 502, 503, 504, 599], 'FAILED', 'exhausted'],
    [[400, 401, 403], 'FAILED', 'client_errors'],
    [[404, 500, 422, 429, 499], 'FAILED', 'client_errors'],
    [[500, 410], 'FAILED', 'gone'],
  ])('with the responses %j ends in %s (%s)', ([statusCodes, status, stopReason]) => {
    const attempts = runCycle(statusCodes.map((statusCode) => buildStep(buildResponse(statusCode))));

    expect(attempts).toHaveLength(statusCodes.length);
    expect(attempts.at(-1)).toMatchObject({ status, stopReason });
  });

  test('without jitter makes its tenth attempt after 70 h 21 min', () => {
    const attempts = runUniformCycle(buildResponse(500));

    expect(attempts.slice(0, -1).map(({ at, retryAt }) => retryAt - at)).toEqual(DELAYS_MS);
    expect(attempts.at(-1)).toMatchObject({ at: STARTED_AT + 70 * HOUR_MS + 21 * MINUTE_MS, stopReason: 'exhausted' });
  });

  test('makes exactly ten attempts with any jitter', async () => {
    await checkCycles(generateSteps(retryableFailures), (attempts) => {
      expect(attempts).toHaveLength(10);
      expect(attempts.at(-1)).toMatchObject({ status: 'FAILED', stopReason: 'exhausted' });
    });
  });

  test('keeps each delay within 20% of the schedule, unless the deadline shortens it', async () => {
    await checkCycles(generateSteps(retryableFailures), (attempts) => {
      for (const [index, { now, retryAt }] of attempts.slice(0, -1).entries()) {
        expect(retryAt - now).toBeLessThanOrEqual(DELAYS_MS[index] * 1.2);
        expect(retryAt).toBeGreaterThanOrEqual(Math.min(DEADLINE, now + DELAYS_MS[index] * 0.8));
      }
    });
  });

  test('uses the whole jitter range, and with maximum jitter ends at the deadline', () => {
    const [shortest, longest] = [runUniformCycle(buildResponse(500), 0), runUniformCycle(buildResponse(500), 1)];

    expect([shortest[1].at - STARTED_AT, longest[1].at - STARTED_AT]).toEqual([48_000, 72_000]);
    expect(longest[9].at).toBe(DEADLINE);
  });

  test('schedules nothing after the deadline, and an attempt at or after it is the last', async () => {
    await checkCycles(generateSteps(anyFailures, 20 * HOUR_MS), (attempts) => {
      expect(attempts.length).toBeLessThanOrEqual(10);
      expect(attempts.at(-1).status).toBe('FAILED');
      for (const { at, retryAt } of attempts.slice(0, -1)) {
        expect(at).toBeLessThan(DEADLINE);
        expect(retryAt).toBeLessThanOrEqual(DEADLINE);
      }
    });
  });

  test('ends at the third client error, consecutive or not', async () => {
    await checkCycles(generateSteps(fc.oneof(retryableFailures, clientErrors)), (attempts) => {
      const thirdClientError = attempts.filter(({ outcome }) => outcome.isClientError)[2];
      const expected = thirdClientError ? [thirdClientError, 'client_errors'] : [attempts[9], 'exhausted'];
      expect([attempts.at(-1), attempts.at(-1).stopReason]).toEqual(expected);
    });
  });

  test('ends at a 2xx or 410 at any index', async () => {
    const terminalStatuses = fc.oneof(generateInteger(200, 299), fc.constant(410));
    const stepLists = fc
      .tuple(generateSteps(retryableFailures), generateInteger(0, 9), terminalStatuses)
      .map(([steps, index, status]) => steps.with(index, { ...steps[index], outcome: buildResponse(status) }));

    await checkCycles(stepLists, (attempts) => {
      const { outcome, status, stopReason } = attempts.at(-1);
      expect([status, stopReason]).toEqual(outcome.status === 410 ? ['FAILED', 'gone'] : ['SUCCESS', null]);
    });
  });
});

test('getTerminalDecision returns undefined for every failure except 410', async () => {
  await checkProperty(anyFailures, (outcome) => getTerminalDecision(outcome) === undefined);
});

describe('Retry-After', () => {
  const decideAt = (now, outcome, random = 0.5, attempts = 0) =>
    decideRetry(
      { ...startCycle(defaultPolicy, STARTED_AT), attempts },
      outcome,
      { at: now, now, endpointFailureCount: 1 },
      random,
    );

  test('on 429 and 503 lengthens the delay up to 24 h, and never shortens it', async () => {
    await checkProperty(retryAfterResponses, randomValues, generateInteger(0, 8), (outcome, random, attemptCount) => {
      const scheduledAt = decideAt(STARTED_AT, buildResponse(500), random, attemptCount).retryAt;
      const earliestAt = Math.max(scheduledAt, STARTED_AT + Math.min(outcome.retryAfterMs, DAY_MS));
      const { retryAt } = decideAt(STARTED_AT, outcome, random, attemptCount);
      expect(retryAt).toBeGreaterThanOrEqual(earliestAt);
      expect(retryAt).toBeLessThanOrEqual(Math.min(earliestAt + 300_000, Math.max(scheduledAt, STARTED_AT + DAY_MS)));
    });
  });

  test.for([
    { retryAfterMs: 30_000, attempts: 0, expectedMs: [48_000, 60_000, 72_000] },
    { retryAfterMs: 60_000, attempts: 0, expectedMs: [60_000, 90_000, 120_000] },
    { retryAfterMs: HOUR_MS, attempts: 0, expectedMs: [HOUR_MS, HOUR_MS + 60_000, HOUR_MS + 120_000] },
    { retryAfterMs: HOUR_MS, attempts: 2, expectedMs: [HOUR_MS, HOUR_MS + 150_000, HOUR_MS + 300_000] },
  ])('of $retryAfterMs ms spreads the retries after $attempts attempts', ({ retryAfterMs, attempts, expectedMs }) => {
    const getDelay = (random) =>
      decideAt(STARTED_AT, buildResponse(503, retryAfterMs), random, attempts).retryAt - STARTED_AT;
    expect([0, 0.5, 1 - 1e-9].map(getDelay)).toEqual(expectedMs);
  });

  test.for([
    { endpointFailureCount: 61, expectedSpreadMs: 60_000 },
    { endpointFailureCount: 201, expectedSpreadMs: 200_000 },
    { endpointFailureCount: 2000, expectedSpreadMs: 300_000 },
  ])(
    'spreads the retries of $endpointFailureCount failures over $expectedSpreadMs ms',
    ({ endpointFailureCount, expectedSpreadMs }) => {
      const context = { at: STARTED_AT, now: STARTED_AT, endpointFailureCount };
      const decision = decideRetry(
        startCycle(defaultPolicy, STARTED_AT),
        buildResponse(503, 60_000),
        context,
        1 - 1e-9,
      );
      expect(decision.retryAt).toBe(STARTED_AT + 60_000 + expectedSpreadMs);
    },
  );

  test.for([HOUR_MS, HOUR_MS + 1, Number.MAX_SAFE_INTEGER])('of %i ms is capped at the deadline', (retryAfterMs) => {
    const decision = decideAt(DEADLINE - HOUR_MS, buildResponse(429, retryAfterMs));
    expect(decision).toMatchObject({ status: 'RETRYING', retryAt: DEADLINE });
  });

  test('with a Unix time as its value gives one attempt a day until the deadline', () => {
    const attempts = runUniformCycle(buildResponse(429, STARTED_AT));
    expect(attempts.map(({ at }) => (at - STARTED_AT) / DAY_MS)).toEqual([0, 1, 2, 3]);
  });

  test('is ignored on any other status', () => {
    for (let status = 200; status < 600; status++) {
      if (status === 429 || status === 503) continue;
      expect(decideAt(STARTED_AT, buildResponse(status, DAY_MS))).toEqual(decideAt(STARTED_AT, buildResponse(status)));
    }
  });
});
