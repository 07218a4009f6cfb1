import { expect, test } from 'vitest';
import { parseRetryAfter } from '../../../src/http-client/retry-after.ts';

const NOW_MS = Date.parse('2027-01-04T00:00:00Z');

test.for([
  [['120'], 120_000],
  [['0'], 0],
  [['99999999999'], 99_999_999_999_000],
  [['120', '120'], 120_000],
  [['Mon, 04 Jan 2027 00:02:00 GMT'], 120_000],
  [['Monday, 04-Jan-27 00:02:00 GMT'], 120_000],
  [['Mon Jan  4 00:02:00 2027'], 120_000],
  [['Sun, 03 Jan 2027 00:00:00 GMT'], 0],
])('%j requests a delay of %i ms', ([values, expectedMs]) => {
  expect(parseRetryAfter(values, NOW_MS)).toBe(expectedMs);
});

test('a number of any length yields a finite delay', () => {
  expect(parseRetryAfter(['9'.repeat(400)], NOW_MS)).toBe(Number.MAX_SAFE_INTEGER);
});

test.for([[], [''], ['-3'], ['1.5'], ['1e3'], ['soon'], ['120', '60'], ['Mon, 99 Jan 2027 00:02:00 GMT']])(
  '%j requests no delay',
  (values) => {
    expect(parseRetryAfter(values, NOW_MS)).toBeUndefined();
  },
);
