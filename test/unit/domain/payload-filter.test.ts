import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createFilterMatcher } from '../../../src/domain/payload-filter.ts';

const matches = (data: string, op, value, path = 'a') =>
  createFilterMatcher(Buffer.from(`{"data":${data}}`))([{ path, op, value }]) === undefined;

test.for([
  ['{"a":0.1000000000000000001}', 'gt', '0.1', true],
  ['{"a":1e3}', 'gte', '1000.0', true],
  ['{"a":"9.00"}', 'gt', '100.00', false],
  ['{"a":123456789012345678901234567890}', 'lt', '123456789012345678901234567891', true],
  ['{"a":"1e999999999999999999999"}', 'gt', '1e1000000000', true],
  ['{"a":-1e-999999999999999999999}', 'lt', 0, true],
  ['{"a":"0e999999999999999999999"}', 'lte', '-0', true],
  ['{"a":"0x10"}', 'gt', '1', false],
  ['{"a":null}', 'lte', '1', false],
  ['{}', 'lt', '1', false],
  ['{"a":"007"}', 'eq', '7', false],
  ['{"a":7.0}', 'eq', '7', true],
  ['{"a":"7.00"}', 'eq', 7, true],
  ['{"a":true}', 'eq', 'true', false],
  ['{}', 'eq', null, false],
  ['{}', 'ne', 'x', true],
  ['{"a":"USDT"}', 'in', ['BTC', 'USDT'], true],
  ['{"a":10482}', 'prefix', '104', true],
  ['{"a":{"text":"x"}}', 'prefix', 'x', false],
  ['{"a":null}', 'exists', true, true],
  ['{}', 'exists', false, true],
])('in %s, a %s %j is %s', ([data, op, value, expected]) => {
  expect(matches(data, op, value)).toBe(expected);
});

test('a path reads own fields and array items only', () => {
  const data = '{"items":[{"sku":"A"}],"amount":1}';
  const paths = ['items.0.sku', 'items.length', 'constructor', 'amount.text', 'items.0.sku.length'];
  expect(paths.map((path) => matches(data, 'exists', true, path))).toEqual([true, false, false, false, false]);
});

test('the comparisons equal those of integers', () => {
  const decimal = fc.record({
    digits: fc.oneof(fc.bigInt(-20n, 20n), fc.bigInt(-(10n ** 35n), 10n ** 35n)),
    exponent: fc.integer({ min: -3, max: 3 }),
    padding: fc.nat(3),
  });
  const format = ({ digits, exponent, padding }) => `${digits}${padding ? `.${'0'.repeat(padding)}` : ''}e${exponent}`;
  const scale = ({ digits, exponent }) => digits * 10n ** BigInt(exponent + 3);
  const pairs = fc.oneof(
    fc.tuple(decimal, decimal),
    decimal.chain((a) => fc.bigInt(-1n, 1n).map((offset) => [a, { ...a, digits: a.digits + offset }])),
  );

  return fc.assert(
    fc.property(pairs, fc.boolean(), ([a, b], isQuoted) => {
      const data = isQuoted ? `{"a":"${format(a)}"}` : `{"a":${format(a)}}`;
      const [x, y] = [scale(a), scale(b)];
      expect(['gt', 'gte', 'lt', 'lte'].map((op) => matches(data, op, format(b)))).toEqual([
        x > y,
        x >= y,
        x < y,
        x <= y,
      ]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
