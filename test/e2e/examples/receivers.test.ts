import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { beforeAll, beforeEach, describe, expect, onTestFinished } from 'vitest';
import published from '../../../examples/test-vectors.json' with { type: 'json' };
import { buildBody } from '../../../src/signing/request.ts';
import { generateSecret, sign } from '../../../src/signing/sign.ts';
import { expectSuccess } from '../../support/api.ts';
import { createConnectedCli } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';
import { EXAMPLES, prepareExample } from './support.ts';

const WEBHOOK_SECRET = generateSecret();
const WEBHOOK_OLD_SECRET = generateSecret();

const EDGE_CASE_DATA = `{"payment_id":"pay_1","n":8202522731445525542, "p":10.10,"s":"é😊/\\u0000\\ud83d","pad":"${'x'.repeat(250_000)}"}`;

const createId = (prefix) => `${prefix}_${randomUUID()}`;

/** Formats a receiver's response as `<status> <outcome or error code>`. */
const formatResponse = (status, { outcome, error }) => [status, outcome ?? error].join(' ').trim();

/** Sends a signed event to `url`. `signOptions` overrides the arguments of `sign`, to make the signature invalid. */
async function sendEvent(
  { url },
  {
    id = createId('evt'),
    type = 'payment.succeeded',
    paymentId = createId('pay'),
    occurredAt = 0,
    ...signOptions
  } = {},
) {
  const body = buildBody({ id, type, occurredAt, data: JSON.stringify({ payment_id: paymentId }) });
  const signatureHeaders = sign({ eventId: id, body, secret: WEBHOOK_SECRET, ...signOptions });
  const headers = { 'Content-Type': 'application/json', ...signatureHeaders };
  const response = await fetch(url, { method: 'POST', headers, body });
  return formatResponse(response.status, await response.json().catch(() => ({})));
}

async function waitForAttemptResponse(merchant, deliveryId, attemptNumber = 1) {
  const { attempt_log } = await merchant.waitForDelivery(deliveryId, { attempts: attemptNumber });
  const { response_code, response_body } = attempt_log[attemptNumber - 1];
  return formatResponse(response_code, JSON.parse(response_body));
}

describe.for(Object.keys(EXAMPLES))('the %s receiver', (name) => {
  let example;
  /** Has both secrets. The tests share it, and each uses its own event and payment ids. */
  let receiver;

  beforeAll(async () => {
    example = await prepareExample(name);
    receiver = await example?.startReceiver({ WEBHOOK_SECRET, WEBHOOK_OLD_SECRET });
    return () => receiver?.[Symbol.asyncDispose]();
  }, 120_000);

  beforeEach(({ skip }) => {
    const message = `${EXAMPLES[name].requirement} is not installed`;
    skip(!example && !process.env.CI, message);
    if (!example) throw new Error(message);
  });

  test('rejects forged and stale requests, and stores only known payment events', async () => {
    const initialIds = receiver.readStoredIds();
    expect(await sendEvent(receiver, { secret: 'wrong' })).toBe('400 signature_mismatch');
    expect(await sendEvent(receiver, { body: '{}' })).toBe('400 signature_mismatch');
    expect(await sendEvent(receiver, { timestamp: 1_000_000_000 })).toBe('400 stale_timestamp');
    expect(await sendEvent(receiver, { type: 'payment.disputed' })).toBe('200 ignored');
    expect(await sendEvent(receiver, { type: 'webhook.test' })).toBe('200 ignored');
    expect(receiver.readStoredIds()).toEqual(initialIds);
  });

  test('passes the security check', async ({ payhook, merchant }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { secret: WEBHOOK_SECRET });
    const { checks } = await createConnectedCli(payhook).runJson('security-check', endpoint.id);
    expect(checks.map(({ passed }) => passed)).toEqual([true, true, true, true, true]);
  });

  test('accepts exactly one of three concurrent duplicates', async () => {
    const [id, initialIds] = [createId('evt'), receiver.readStoredIds()];
    const responses = await Promise.all(Array.from({ length: 3 }, () => sendEvent(receiver, { id })));
    expect(responses.toSorted()).toEqual(['200 accepted', '200 duplicate', '200 duplicate']);
    expect(receiver.readStoredIds().toSorted()).toEqual([...initialIds, id].toSorted());
  });

  test('accepts a request signed only with WEBHOOK_OLD_SECRET', async () => {
    expect(await sendEvent(receiver, { secret: WEBHOOK_OLD_SECRET })).toBe('200 accepted');
  });

  test('responds with the retryable status 500 when no secret is configured', async () => {
    await using unconfiguredReceiver = await example.startReceiver({});
    expect(await sendEvent(unconfiguredReceiver, { secret: '' })).toBe('500 missing_secret');
  });

  test('stores a large edge-case event once despite a replay, and ignores webhook.test', async ({
    payhook,
    merchant,
  }) => {
    const initialIds = receiver.readStoredIds();
    const endpoint = await merchant.addEndpoint(receiver.url, { secret: WEBHOOK_SECRET });
    const requestBody = `{"merchant_id":"${merchant.id}","type":"payment.succeeded","data":${EDGE_CASE_DATA}}`;
    const event = await expectSuccess(payhook.operator.post('/v1/events', requestBody));
    const deliveryId = event.deliveries[0].id;
    expect(await waitForAttemptResponse(merchant, deliveryId)).toBe('200 accepted');

    await expectSuccess(merchant.post(`/v1/deliveries/${deliveryId}/replay`));
    expect(await waitForAttemptResponse(merchant, deliveryId, 2)).toBe('200 duplicate');
    await merchant.waitForDelivery(deliveryId, 'SUCCESS');

    const { delivery_id } = await expectSuccess(merchant.post(`/v1/webhook_endpoints/${endpoint.id}/test`));
    expect(await waitForAttemptResponse(merchant, delivery_id)).toBe('200 ignored');
    expect(receiver.readStoredIds().toSorted()).toEqual([...initialIds, event.id].toSorted());
  });

  test('accepts events in every phase of a rotation, and rejects an unknown secret', async ({ merchant }) => {
    const { id } = await merchant.addEndpoint(receiver.url, { secret: WEBHOOK_SECRET });
    const path = `/v1/webhook_endpoints/${id}`;
    const deliverEvent = async () => waitForAttemptResponse(merchant, (await merchant.publish()).deliveryId);

    const { secret: newSecret } = await expectSuccess(merchant.post(`${path}/rotate_secret`));
    expect(await deliverEvent()).toBe('200 accepted');

    const env = { WEBHOOK_SECRET: newSecret, WEBHOOK_OLD_SECRET: WEBHOOK_SECRET };
    await using updatedReceiver = await example.startReceiver(env);
    await expectSuccess(merchant.patch(path, { url: updatedReceiver.url }));
    expect(await deliverEvent()).toBe('200 accepted');
    await expectSuccess(merchant.post(`${path}/expire_previous_secret`));
    expect(await deliverEvent()).toBe('200 accepted');

    await expectSuccess(merchant.post(`${path}/rotate_secret`, { overlap_seconds: 0 }));
    expect(await deliverEvent()).toBe('400 signature_mismatch');
  });

  test('rejects an empty key while WEBHOOK_OLD_SECRET is unset, and accepts the retry after a storage error', async () => {
    await using isolatedReceiver = await example.startReceiver({ WEBHOOK_SECRET });
    expect(await sendEvent(isolatedReceiver, { secret: '' })).toBe('400 signature_mismatch');

    const id = createId('evt');
    const restoreStorage = (name === 'node' ? failJobInserts : replaceStoreDirectory)(isolatedReceiver.storePath);
    expect(await sendEvent(isolatedReceiver, { id })).toMatch(/^500/);
    restoreStorage();
    expect(await sendEvent(isolatedReceiver, { id })).toBe('200 accepted');
  });

  if (name !== 'node') {
    test('passes every published test vector', async () => {
      expect((await example.checkVectors()).stdout).toContain(`${published.vectors.length} vectors passed`);
    });
    return;
  }

  function selectColumn(sql, paymentId) {
    return openDatabase(receiver.storePath).prepare(sql).pluck().all(paymentId);
  }
  const selectStatuses = (paymentId) => selectColumn('SELECT status FROM payments WHERE id = ?', paymentId);
  const selectTasks = (paymentId) => selectColumn('SELECT task FROM jobs WHERE payment_id = ?', paymentId);

  test('rolls back the payment when the job insert fails, and the retry enqueues one job', async () => {
    const event = { id: createId('evt'), paymentId: createId('pay') };
    const restoreStorage = failJobInserts(receiver.storePath);
    const response = await sendEvent(receiver, event).finally(restoreStorage);
    expect(response).toBe('500');
    expect(selectStatuses(event.paymentId)).toEqual([]);

    expect(await sendEvent(receiver, event)).toBe('200 accepted');
    expect(await sendEvent(receiver, event)).toBe('200 duplicate');
    expect(selectTasks(event.paymentId)).toEqual(['ship']);
  });

  test('enqueues no shipment when a refund arrives before its payment', async () => {
    const paymentId = createId('pay');
    await sendEvent(receiver, { paymentId, type: 'payment.refunded', occurredAt: 2000 });
    expect(await sendEvent(receiver, { paymentId, type: 'payment.succeeded', occurredAt: 1000 })).toBe('200 accepted');
    expect(selectStatuses(paymentId)).toEqual(['returned']);
    expect(selectTasks(paymentId)).toEqual(['review']);
  });
});

function openDatabase(path) {
  const database = new Database(path);
  onTestFinished(() => void database.close());
  return database;
}

/** Makes inserts into the Node example's `jobs` table fail. Returns a function that reverts this. */
function failJobInserts(storePath) {
  const database = openDatabase(storePath);
  database.exec(`CREATE TRIGGER fail_insert BEFORE INSERT ON jobs BEGIN SELECT RAISE(ABORT, 'disk full'); END`);
  return () => database.exec('DROP TRIGGER fail_insert');
}

/** Replaces the parent directory of `storePath` with a file, so writes fail. Returns a function that reverts this. */
function replaceStoreDirectory(storePath) {
  const directory = dirname(storePath);
  rmSync(directory, { recursive: true });
  writeFileSync(directory, '');
  return () => {
    rmSync(directory);
    mkdirSync(directory);
  };
}
