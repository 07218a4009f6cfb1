import { expect } from 'vitest';
import { buildList, expectedError, KIB, MIB } from '../../integration/api/support.ts';
import { expectSuccess } from '../../support/api.ts';

/** A process that exceeds this heap limit exits. */
export const HEAP_LIMIT_ENV = { NODE_OPTIONS: '--max-old-space-size=192' };

/** Returns `prefix`, as many comma-separated items as fit in `byteCount`, and `suffix`. */
function fillJson(prefix: string, buildItem: (index: number) => string, suffix: string, byteCount: number) {
  const itemCount = Math.floor((byteCount - prefix.length - suffix.length) / (buildItem(0).length + 1));
  return prefix + buildList(itemCount, buildItem).join(',') + suffix;
}

/** Returns a batch of 8 MiB, whose events have the size that is passed to `buildEventJson`. */
const fillBatch = (buildEventJson: (byteCount: number) => string) =>
  `{"events":[${Array(32).fill(buildEventJson(256 * KIB - 2))}]}`;

const buildField = (index: number) => `"${index.toString(36).padStart(4, '0')}":0`;
const buildEventPrefix = (merchant) => `{"merchant_id":"${merchant.id}","type":"payment.paid","data":`;

/** Defines the tests on `test`, whose `payhook` has `HEAP_LIMIT_ENV`. */
export function defineMemoryTests(test) {
  test('the deepest and widest invalid bodies are rejected within the heap limit', async ({ payhook, merchant }) => {
    const eventPrefix = buildEventPrefix(merchant);

    for (const [path, body, status] of [
      ['/v1/webhook_endpoints', '['.repeat(256 * KIB), 400],
      ['/v1/webhook_endpoints', '{"a":'.repeat(50 * KIB), 400],
      ['/v1/webhook_endpoints', fillJson('{"events":[', () => '0', ']}', 256 * KIB), 400],
      ['/v1/webhook_endpoints', fillJson('{"headers":{', buildField, '}}', 256 * KIB), 400],
      ['/v1/webhook_endpoints', fillJson('{', buildField, '}', 256 * KIB), 400],
      ['/v1/events/batch', `{"events":[${eventPrefix}${'['.repeat(7 * MIB)}`, 400],
      ['/v1/events/batch', fillJson('{"events":[', () => '{}', ']}', 8 * MIB), 400],
      ['/v1/events/batch', fillJson(`{"events":[${eventPrefix}{"a":[`, () => '{}', ']}}]}', 8 * MIB), 413],
      ['/v1/events/batch', fillBatch((size) => fillJson('{', buildField, '}', size)), 400],
      ['/v1/events/batch', fillBatch((size) => fillJson(`${eventPrefix}{},"extra":[`, () => '{}', ']}', size)), 400],
      ['/v1/events/batch', fillJson('{', buildField, '}', 8 * MIB), 400],
    ]) {
      const api = payhook.operator.asMerchant(merchant.id);
      const responses = await Promise.all(buildList(body.length > MIB ? 1 : 8, () => api.post(path, body)));
      for (const response of responses) {
        expect(response, body.slice(0, 100)).toMatchObject(expectedError(status));
        expect(response.text.length).toBeLessThan(KIB);
      }
    }
  });

  test('the largest valid batches and pages are served within the heap limit', async ({ payhook, merchant }) => {
    const batch = fillBatch((size) => fillJson(`${buildEventPrefix(merchant)}{"items":[`, () => '{}', ']}}', size));
    expect(batch.length).toBeGreaterThan(8 * MIB - KIB);

    for (const headers of [{}, { 'Idempotency-Key': merchant.id }]) {
      expect((await expectSuccess(payhook.operator.post('/v1/events/batch', batch, headers))).data).toHaveLength(32);
    }
    // An operator key has no concurrency limit.
    for (const page of await Promise.all(buildList(10, () => payhook.operator.get('/v1/events?limit=250')))) {
      expect(page).toMatchObject({ status: 200, body: { next_cursor: expect.any(String) } });
      expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(4 * MIB);
    }
  });
}
