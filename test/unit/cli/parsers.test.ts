import { expect, test } from 'vitest';
import { parseDurationSeconds, parseEndTime, parseTime } from '../../../src/cli/parsers.ts';

test.each([
  ['90m', 90],
  ['90min', 90],
  ['2 hours ago', 120],
  ['0', 0],
])('the time %j is %i minutes ago', (text, expectedMinutes) => {
  expect(Math.round((Date.now() - Date.parse(parseTime(text))) / 60_000)).toBe(expectedMinutes);
});

test('a date starts a range at its first instant, and ends one after its last', () => {
  expect([parseTime('2026-12-31'), parseEndTime(' 2026-12-31')]).toEqual([
    '2026-12-31T00:00:00.000Z',
    '2027-01-01T00:00:00.000Z',
  ]);
  expect(parseEndTime('2027-01-04T10:30+02:00')).toBe('2027-01-04T10:30+02:00');
});

test.each([
  ['1M', 'ambiguous unit "M"'],
  ['2 months ago', 'write 60d'],
  ['2027-02-30', 'not a valid date'],
  ['2027-13-01', 'not a valid date'],
  ['2027-01-04T10:30', 'a time with an offset'],
  ['90', 'a duration (2h)'],
])('the time %j is rejected', (text, expectedMessage) => {
  expect(() => parseTime(text)).toThrow(expectedMessage);
  expect(() => parseEndTime(text)).toThrow(expectedMessage);
});

test('only a zero duration converts to 0 seconds', () => {
  expect(['0', '0s', '100ms', '5m'].map(parseDurationSeconds)).toEqual([0, 0, 1, 300]);
  expect(() => parseDurationSeconds('30')).toThrow('must be a duration');
});
