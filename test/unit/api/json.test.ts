import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../src/api/json.ts';

test('the data of an event is returned as source text, and is not built', () => {
  const data = '{ "payment_id": 8202522731445525542, "merchant_order_id": "\\u00e9", "items": [{"payment_id": 1}] }';

  expect(parseJson(`{"events":[{"data":${data},"type":"a"},{"data":[1],"extra":{"payment_id":2}}]}`, 'batch')).toEqual({
    value: {
      events: [
        { data: {}, type: 'a' },
        { data: [], extra: {} },
      ],
    },
    eventSources: [{ data, payment_id: '8202522731445525542', merchant_order_id: '"\\u00e9"' }, { data: '[1]' }],
  });
});

test('the last of duplicate keys applies, as in JSON.parse', () => {
  const event = '{"data":{"payment_id":1},"d\\u0061ta":{"merchant_order_id":2,"merchant_order_id":3}}';
  const expected = [{ data: '{"merchant_order_id":2,"merchant_order_id":3}', merchant_order_id: '3' }];

  expect(parseJson(event, 'event').eventSources).toEqual(expected);
  expect(parseJson(`{"events":[{"data":{}}],"events":[${event}]}`, 'batch').eventSources).toEqual(expected);
});

test('data is accepted exactly when JSON.parse accepts it', async () => {
  const fragment = fc.constantFrom(
    '',
    ...'{}[]:,"\\/*-+.eE019 \t\n\r\f\v\0\x1f\x7f\u00a0\ufeff\u2028',
    '\\u',
    'true',
    '//',
    '/**/',
  );
  const mutatedJson = fc
    .tuple(fc.json({ maxDepth: 2 }), fc.nat(), fc.nat(2), fragment)
    .map(([json, offset, deleteCount, text]) =>
      [...json].toSpliced(offset % (json.length + 1), deleteCount, text).join(''),
    );
  const tokenSequence = fc.array(fragment, { maxLength: 6 }).map((fragments) => fragments.join(''));

  const property = fc.property(fc.oneof(mutatedJson, tokenSequence), (json) => {
    const text = `{"data":{"a":[${json}]}}`;
    let expectedData: unknown;
    try {
      expectedData = JSON.parse(text).data;
    } catch {
      expect(() => parseJson(text, 'event')).toThrow('The body is not valid JSON');
      return;
    }
    expect(JSON.parse(parseJson(text, 'event').eventSources[0].data)).toEqual(expectedData);
  });
  await fc.assert(property, { seed: 20_270_106, numRuns: 3000 });
});
