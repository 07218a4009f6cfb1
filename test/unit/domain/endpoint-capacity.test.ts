import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeCapacity, computeNextSendTime, computeSendTime } from '../../../src/domain/endpoint-capacity.ts';
import { buildEndpoint, NOW } from './builders.ts';

const buildLoad = (leaseCount = 0, reservationCount = 0) => ({ leaseCount, reservationCount });

test.for([
  ['no lease', 16, {}, buildLoad()],
  ['15 of 16 leases', 1, {}, buildLoad(15)],
  ['16 of 16 leases', 0, {}, buildLoad(16)],
  ['a timeout', 1, { is_timing_out: 1 }, buildLoad()],
  ['a timeout and one lease', 0, { is_timing_out: 1 }, buildLoad(1)],
  ['rate_limit 1', 1, { rate_limit: 1 }, buildLoad()],
  ['rate_limit 1 and a reservation', 0, { rate_limit: 1 }, buildLoad(1, 1)],
  ['next_send_at within the lookahead', 1, { rate_limit: 1, next_send_at: NOW + 500 }, buildLoad()],
  ['next_send_at beyond the lookahead', 0, { rate_limit: 1, next_send_at: NOW + 501 }, buildLoad()],
  ['rate_limit 10', 6, { rate_limit: 10 }, buildLoad()],
  ['a rate_limit above max_concurrency', 16, { rate_limit: 10_000 }, buildLoad()],
  ['a disabled endpoint', 15, { disabled_reason: 'manual', rate_limit: 1, is_timing_out: 1 }, buildLoad(1)],
  ['a deleted endpoint', 15, { deleted_at: NOW, rate_limit: 1, is_timing_out: 1 }, buildLoad(1)],
])('computeCapacity with %s returns %i', ([, expected, fields, load]) => {
  expect(computeCapacity(buildEndpoint(fields), load, NOW)).toBe(expected);
});

test.for([
  ['free capacity', {}, buildLoad(15), false, NOW],
  ['no capacity', {}, buildLoad(16), false, null],
  ['no capacity but a reservation', {}, buildLoad(16, 1), true, NOW],
  ['a removed rate_limit', { next_send_at: NOW + 900 }, buildLoad(), false, NOW],
  ['a future rate-limit slot', { rate_limit: 1, next_send_at: NOW + 400 }, buildLoad(), false, NOW + 400],
  ['a reservation 1 s ahead', { rate_limit: 1, next_send_at: NOW + 1000 }, buildLoad(1, 1), true, NOW + 1000],
  ['a reservation over 1 s ahead', { rate_limit: 1, next_send_at: NOW + 1001 }, buildLoad(1, 1), true, null],
])('computeSendTime with %s', ([, fields, load, hasReservation, expected]) => {
  expect(computeSendTime(buildEndpoint(fields), load, hasReservation, NOW)).toBe(expected);
});

test('admitted POSTs are at least 1 / rate_limit apart, and wait at most 1 s', async () => {
  const arrivals = fc.array(fc.record({ elapsedMs: fc.nat(300), hasReservation: fc.boolean() }), { minLength: 20 });
  const property = fc.property(fc.integer({ min: 1, max: 50 }), arrivals, (rateLimit, requests) => {
    const endpoint = buildEndpoint({ rate_limit: rateLimit });
    let [now, previousSendAt] = [NOW, 0];
    for (const { elapsedMs, hasReservation } of requests) {
      now += elapsedMs;
      const sendAt = computeSendTime(endpoint, buildLoad(), hasReservation, now);
      if (sendAt === null) continue;
      expect(sendAt).toBeGreaterThanOrEqual(Math.max(now, previousSendAt + 1000 / rateLimit));
      expect(sendAt).toBeLessThanOrEqual(now + 1000);
      [previousSendAt, endpoint.next_send_at] = [sendAt, computeNextSendTime(sendAt, rateLimit)];
    }
    expect(previousSendAt).toBeGreaterThan(0);
  });
  await fc.assert(property, { seed: 16 });
});
