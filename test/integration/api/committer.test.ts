import { expect, onTestFinished, vi } from 'vitest';
import { createBatchQueue } from '../../../src/api/admission.ts';
import { createCommitter } from '../../../src/api/committer.ts';
import { buildIdempotency } from '../../../src/services/idempotency.ts';
import { publishEvents } from '../../../src/services/publish.ts';
import { test } from '../../support/in-process.ts';
import { listAll } from './support.ts';

/** Returns a function that publishes one event, and that resolves with its id or with the code of its error. */
function createPublisher({ application: { context } }) {
  const transactions = new Set();
  const committer = createCommitter(context, createBatchQueue(context.database));
  const publish = (merchantId, key, requestText = merchantId) =>
    committer
      .commitPublish({
        eventCount: 1,
        byteCount: 100,
        idempotency: key && buildIdempotency('operator', key, requestText),
        async run(inner) {
          transactions.add(inner.transaction);
          const [{ event }] = await publishEvents(inner, [{ merchantId, type: 'payment.succeeded', data: '{}' }]);
          return { response: event.id, merchantId };
        },
      })
      .catch((error) => error.code ?? error.message);
  return { publish, transactions };
}

const EVENT_ID = expect.stringMatching(/^evt_/);

test('accepted, repeated and rejected publishes share one transaction', async ({ payhook, merchant }) => {
  const { publish, transactions } = createPublisher(payhook);
  const results = await Promise.all([
    publish(merchant.id, 'repeated'),
    publish(merchant.id, 'repeated'),
    publish(merchant.id, 'repeated', 'another body'),
    publish('unknown', 'corrected'),
    publish(merchant.id, 'corrected'),
    publish('unknown'),
    publish(merchant.id),
  ]);

  expect(results).toEqual([
    EVENT_ID,
    results[0],
    'idempotency_key_reused',
    'not_found',
    EVENT_ID,
    'not_found',
    EVENT_ID,
  ]);
  expect(transactions.size).toBe(1);
  expect(await listAll(merchant, '/v1/events')).toHaveLength(3);
  expect(await publish(merchant.id, 'corrected')).toBe(results[4]);
});

test('a rejected publish leaves no idempotency record', async ({ payhook }) => {
  const { recordId } = buildIdempotency('operator', 'rejected', '');
  const records = payhook.application.context.database.kysely.selectFrom('idempotency_keys').select('id');

  expect(await createPublisher(payhook).publish('unknown', 'rejected')).toBe('not_found');
  expect(await records.where('id', '=', recordId).execute()).toEqual([]);
});

test('an unexpected error after a write rolls back only its own publish', async ({ payhook, merchant }) => {
  const { cipher } = payhook.application.context;
  const { encrypt } = cipher;
  const { recordId } = buildIdempotency('operator', 'failing', '');
  const spy = vi.spyOn(cipher, 'encrypt').mockImplementation((id, value) => {
    if (id === recordId) throw new Error('Encryption failed.');
    return encrypt(id, value);
  });
  onTestFinished(() => spy.mockRestore());
  const { publish } = createPublisher(payhook);
  const results = await Promise.all(['before', 'failing', 'after'].map((key) => publish(merchant.id, key)));

  expect(results).toEqual([EVENT_ID, 'Encryption failed.', EVENT_ID]);
  expect((await listAll(merchant, '/v1/events')).map(({ id }) => id)).toEqual([results[2], results[0]]);
});
