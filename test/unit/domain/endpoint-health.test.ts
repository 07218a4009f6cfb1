import { describe, expect, test } from 'vitest';
import { enableEndpoint } from '../../../src/domain/endpoint.ts';
import { changeEndpointUrl, computeHealthStats, updateEndpointHealth } from '../../../src/domain/endpoint-health.ts';
import { buildAttemptResult, buildEndpoint, DAY_MS, freezeDeeply, NOW } from './builders.ts';

const DISABLE_AFTER_MS = 5 * DAY_MS;

/** Counts one attempt at `now` for each of `results`, and returns the endpoint with all alerts. */
function countAttempts(initialEndpoint, results, { now = NOW, timeMs = 20 } = {}) {
  let endpoint = initialEndpoint;
  const alerts = [];
  for (const result of results) {
    const completed = buildAttemptResult(result, { at: now, response_time_ms: timeMs });
    const transition = updateEndpointHealth(freezeDeeply(endpoint), completed, {
      now,
      disableAfterMs: DISABLE_AFTER_MS,
      resumedAt: 0,
    });
    endpoint = transition.endpoint;
    alerts.push(...transition.alerts);
  }
  return { endpoint, alerts };
}

const NEW_ENDPOINT = buildEndpoint();
const FAILING_ENDPOINT = countAttempts(NEW_ENDPOINT, [500, 404, 302, 'dns', 'timeout']).endpoint;
const RECOVERED_ALERT = { type: 'endpoint.recovered' };

describe('computeHealthStats', () => {
  test('returns null without samples', () => {
    expect(computeHealthStats([])).toEqual({ successRate: null, p95Ms: null, responseCount: 0 });
  });

  test('returns the nearest-rank p95 of the attempts that got a response', () => {
    const responses = Array.from({ length: 20 }, (_, index) => [1, 200 - 10 * index]);
    const samples = [...responses, ...Array(5).fill([0, null])];
    expect(computeHealthStats(samples)).toEqual({ successRate: 0.8, p95Ms: 190, responseCount: 20 });
  });
});

describe('the health state', () => {
  test('becomes failing at the fifth consecutive failure, with one alert', () => {
    const before = countAttempts(NEW_ENDPOINT, [500, 500, 500, 500, 200, 500, 500, 500, 500]);

    expect(before).toMatchObject({ endpoint: { health: 'healthy' }, alerts: [] });
    expect(countAttempts(before.endpoint, [500, 500], { now: NOW + 1 })).toMatchObject({
      endpoint: { health: 'failing', consecutive_failures: 6, failing_since: NOW, failing_state_since: NOW + 1 },
      alerts: [{ type: 'endpoint.failing', details: { consecutive_failures: 5 } }],
    });
  });

  test('becomes healthy at the next 2xx, and keeps last_failure', () => {
    const last_failure = { at: NOW, response_code: null, error_code: 'timeout', error_message: 'Message of timeout.' };
    expect(countAttempts(FAILING_ENDPOINT, [200, 200])).toMatchObject({
      endpoint: { consecutive_failures: 0, failing_since: null, failing_state_since: null, last_failure },
      alerts: [RECOVERED_ALERT],
    });
  });

  test.for([
    [5, 200, 4001, 'slow'],
    [5, 200, 4000, 'healthy'],
    [4, 200, 4001, 'healthy'],
    [5, 500, 4001, 'failing'],
  ])('after %i responses with status %i in %i ms is %s', ([count, status, timeMs, health]) => {
    expect(countAttempts(NEW_ENDPOINT, Array(count).fill(status), { timeMs }).endpoint.health).toBe(health);
  });

  test('stays slow until the p95 of the last 100 attempts is at most 4 s', () => {
    const slow = countAttempts(NEW_ENDPOINT, Array(6).fill(200), { timeMs: 4500 });
    const stillSlow = countAttempts(slow.endpoint, Array(94).fill(200));
    const recovered = countAttempts(stillSlow.endpoint, [200]);

    expect(slow.alerts).toEqual([{ type: 'endpoint.slow', details: { p95_response_time_ms: 4500 } }]);
    expect([stillSlow.alerts, recovered.alerts]).toEqual([[], [RECOVERED_ALERT]]);
    expect(recovered.endpoint.recent_attempts).toHaveLength(100);
  });
});

test.for([
  [['timeout'], 1],
  [['timeout', 'connection'], 1],
  [['timeout', 500], 0],
  [['connection'], 0],
])('after %j, is_timing_out is %i', ([results, expected]) => {
  expect(countAttempts(NEW_ENDPOINT, results).endpoint.is_timing_out).toBe(expected);
});

describe('automatic disabling', () => {
  test('follows the first 410, with one alert', () => {
    expect(countAttempts(NEW_ENDPOINT, [410, 410])).toMatchObject({
      endpoint: { disabled_reason: 'gone', disabled_at: NOW, skip_cursor: '' },
      alerts: [{ type: 'endpoint.disabled', details: { disabled_reason: 'gone' } }],
    });
  });

  test.for([
    [500, DISABLE_AFTER_MS - 1, null],
    [500, DISABLE_AFTER_MS, 'failing'],
    [200, DISABLE_AFTER_MS, null],
  ])('at a %i after %i ms in failing sets disabled_reason to %s', ([status, elapsedMs, expected]) => {
    expect(countAttempts(FAILING_ENDPOINT, [status], { now: NOW + elapsedMs }).endpoint.disabled_reason).toBe(expected);
  });

  test('counts from the change of state, not from the first failure', () => {
    const { endpoint } = countAttempts(NEW_ENDPOINT, [500]);
    expect(countAttempts(endpoint, Array(5).fill(500), { now: NOW + 6 * DAY_MS }).endpoint).toMatchObject({
      health: 'failing',
      disabled_reason: null,
    });
  });

  test('keeps the reason of an endpoint that is already disabled', () => {
    const { endpoint, alerts } = countAttempts(buildEndpoint({ disabled_reason: 'manual' }), [410]);
    expect([endpoint.disabled_reason, alerts]).toEqual(['manual', []]);
  });

  test('restarts its period when the endpoint is enabled', () => {
    const now = NOW + DISABLE_AFTER_MS;
    const enabled = enableEndpoint(countAttempts(FAILING_ENDPOINT, ['timeout'], { now }).endpoint);

    expect(enabled).toMatchObject({ disabled_at: null, skip_cursor: null, is_timing_out: 0 });
    expect(countAttempts(enabled, [500], { now })).toMatchObject({
      endpoint: { disabled_reason: null, failing_state_since: now },
      alerts: [],
    });
  });
});

test('changeEndpointUrl resets all health statistics, and reports a change of state', () => {
  const url = 'https://shop.example/new';
  const endpoint = buildEndpoint({ url, url_version: 2 });

  expect(changeEndpointUrl(FAILING_ENDPOINT, url)).toEqual({ endpoint, alerts: [RECOVERED_ALERT] });
  expect(changeEndpointUrl(NEW_ENDPOINT, url)).toEqual({ endpoint, alerts: [] });
});
