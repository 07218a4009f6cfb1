import { describe, expect, test } from 'vitest';
import { routes } from '../../../src/contract/index.ts';

const listRoutes = Object.entries(routes).filter(([, { query }]) => query?.shape.since);

test('the event and delivery lists accept a time range', () => {
  expect(listRoutes.map(([name]) => name)).toEqual(
    expect.arrayContaining(['GET /v1/events', 'GET /v1/deliveries', 'GET /v1/webhook_endpoints/{id}/deliveries']),
  );
});

describe.for(listRoutes)('%s', ([, { query }]) => {
  test('rejects since after until, comparing instants and not text', () => {
    const { error } = query.safeParse({ since: '2027-01-04T10:00:00Z', until: '2027-01-04T11:00:00+02:00' });
    expect(error.issues).toMatchObject([{ path: ['since'], message: 'must not be after until' }]);
  });

  test('accepts an empty range and a range with one bound', () => {
    const time = '2027-01-04T10:00:00Z';
    for (const range of [{ since: time, until: time }, { since: time }, { until: time }]) {
      expect(query.safeParse(range).error).toBeUndefined();
    }
  });

  test('reports a malformed until, and not the range', () => {
    const { error } = query.safeParse({ since: '2027-01-04T10:00:00Z', until: '2026' });
    expect(error.issues).toMatchObject([{ path: ['until'] }]);
  });
});
