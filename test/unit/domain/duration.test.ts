import { expect, test } from 'vitest';
import { parseDuration } from '../../../src/domain/duration.ts';

test.for([
  ['500ms', 500],
  [' 2.5 S ', 2500],
  ['.5h', 1_800_000],
  ['15m', 900_000],
  ['15MIN', 900_000],
  ['30 days', 2_592_000_000],
  ['1w', 604_800_000],
])('parses %j as %i ms', ([text, expectedMs]) => {
  expect(parseDuration(text)).toBe(expectedMs);
});

test.for(['', '5', '0', '0s', '0.1ms', '-5m', '1.2.3s', '1h30m', '1,5h', 'soon', '5 parsecs', '3651d'])(
  'rejects %j and names the accepted range',
  (text) => {
    expect(() => parseDuration(text)).toThrow(`from 1ms to 3650d in the units ms, s, min, h or d, not "${text}"`);
  },
);

test('always rejects M as ambiguous, and suggests both meanings', () => {
  expect(() => parseDuration('1M')).toThrow('unit "M" in "1M": write 30d for months or 1min for minutes');
});

test('with monthsPlausible, rejects m as ambiguous and accepts min', () => {
  const options = { monthsPlausible: true };
  expect(() => parseDuration('6m', options)).toThrow('unit "m" in "6m": write 180d for months or 6min for minutes');
  expect(parseDuration('6min', options)).toBe(360_000);
});

test.for(['3mo', '3 mon', '3 Months'])('rejects %j and suggests the equivalent in days', (text) => {
  expect(() => parseDuration(text)).toThrow(`write 90d for "${text}"`);
});

test('with allowZero, accepts zero with or without a unit', () => {
  expect(['0', '0s'].map((text) => parseDuration(text, { allowZero: true }))).toEqual([0, 0]);
});

test('accepts max and rejects a longer duration', () => {
  expect(parseDuration('1m', { max: '60s' })).toBe(60_000);
  expect(() => parseDuration('60001ms', { max: '60s' })).toThrow('from 1ms to 60s');
});
