import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildEvent, buildList, countRows, expectedError, KIB, listAll, listIds } from './support.ts';

const EVENTS = '/v1/events';
const BATCH = '/v1/events/batch';

/** Returns the JSON of an event whose `data` is the given source text. */
const buildEventJson = (merchant, data: string, fields = {}) =>
  JSON.stringify(buildEvent(merchant, fields)).replace('"data":{}', () => `"data":${data}`);

const buildEventOfSize = (merchant, bytes: number) =>
  buildEventJson(merchant, `{"a":"${'x'.repeat(bytes - buildEventJson(merchant, '{"a":""}').length)}"}`);

const buildBatch = (events: string[]) => `{"events":[${events.join(',')}]}`;

describe('publishing', () => {
  test('the publisher’s bytes are delivered unchanged, also on a replay', async ({ payhook, merchant, receiver }) => {
    const data = '{"n":8202522731445525542,"p":10.10,"2":0,"1":0,"s":"é😊\\u0000\\/" ,\r\n "e":1E+400}';
    const endpoint = await merchant.addEndpoint(receiver.url);
    const { status, body } = await payhook.operator.post(
      EVENTS,
      buildEventJson(merchant, data, { occurred_at: '2027-01-04T18:30:45.12+08:00' }),
    );
    const sent = `{"id":"${body.id}","event_id":"${body.id}","type":"payment.succeeded","occurred_at":"2027-01-04T10:30:45.120Z","data":${data}}`;

    expect({ status, body }).toEqual({
      status: 202,
      body: {
        id: expect.stringMatching(/^evt_/),
        deliveries: [{ id: expect.stringMatching(/^dlv_/), endpoint_id: endpoint.id }],
      },
    });
    await merchant.waitForDelivery(body.deliveries[0].id, 'SUCCESS');
    await expectSuccess(merchant.post(`${EVENTS}/${body.id}/replay`));
    await receiver.waitForRequest(2);
    expect(receiver.requests.map((request) => request.body.toString())).toEqual([sent, sent]);
    expect((await expectSuccess(merchant.get(`${EVENTS}/${body.id}`))).body).toBe(sent);
  });

  test('any JSON object is accepted as data', async ({ payhook, merchant }) => {
    for (const data of [
      '{"constructor":{"prototype":1},"__proto__":{"x":1},"toString":2}',
      '{"data":{"data":[{"payment_id":1}]},"a":1,"a":2}',
      '{"payment_id":"\\u0000","merchant_order_id":"\\ud800"}',
      `{"payment_id":{"a":1},"merchant_order_id":"${'店'.repeat(5000)}"}`,
    ]) {
      const { id } = await expectSuccess(payhook.operator.post(EVENTS, buildEventJson(merchant, data)));
      const event = await expectSuccess(merchant.get(`${EVENTS}/${id}`));
      expect(event).toMatchObject({ payment_id: null, merchant_order_id: null });
      expect(event.body.endsWith(`"data":${data}}`)).toBe(true);
    }
  });

  test('a duplicate id returns 200 and stores nothing, also under concurrent requests', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    await merchant.addEndpoint(receiver.url, { enabled: false });
    const event = buildEvent(merchant, { id: randomUUID() });
    const responses = await Promise.all([
      ...buildList(3, () => payhook.operator.post(EVENTS, event)),
      ...buildList(3, () => payhook.operator.post(EVENTS, event, { 'Idempotency-Key': randomUUID() })),
    ]);

    expect(responses.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 202]);
    expect(new Set(responses.map(({ text }) => text)).size).toBe(1);
    expect(await listAll(merchant, '/v1/deliveries')).toHaveLength(1);
  });

  test('the same id with different content is 409', async ({ payhook, merchant }) => {
    const event = buildEvent(merchant, { id: randomUUID() });
    await expectSuccess(payhook.operator.post(EVENTS, event));

    for (const change of [
      { data: { a: 1 } },
      { type: 'payment.paid' },
      { occurred_at: '2020-01-01T00:00:00Z' },
      { merchant_id: (await payhook.createMerchant()).id },
    ]) {
      expect(await payhook.operator.post(EVENTS, { ...event, ...change })).toMatchObject(
        expectedError(409, { code: 'event_conflict', param: 'id' }),
      );
    }
  });

  test('the id of a large event is a duplicate with the same data, and 409 with small data', async ({
    payhook,
    merchant,
  }) => {
    const event = buildEvent(merchant, { id: randomUUID().padEnd(128, 'x'), data: { text: '店'.repeat(50_000) } });
    await merchant.publish(event);

    expect((await payhook.operator.post(EVENTS, event)).status).toBe(200);
    expect(await payhook.operator.post(EVENTS, { ...event, data: {} })).toMatchObject(
      expectedError(409, { code: 'event_conflict' }),
    );
  });

  test('an unknown type or merchant is rejected without affecting concurrent requests', async ({
    payhook,
    merchant,
  }) => {
    const responses = await Promise.all(
      [
        { type: 'payment.suceeded' },
        { type: 'webhook.test' },
        { merchant_id: 'nobody' },
        { merchant_id: 'operator' },
        {},
      ].map((fields) => payhook.operator.post(EVENTS, buildEvent(merchant, fields))),
    );

    expect(responses).toMatchObject([
      expectedError(400, { param: 'type', message: expect.stringContaining('did you mean "payment.succeeded"?') }),
      expectedError(400, { param: 'type', code: 'unknown_event_type' }),
      expectedError(404, { param: 'merchant_id' }),
      expectedError(404, { param: 'merchant_id' }),
      { status: 202 },
    ]);
    expect(await listAll(merchant, EVENTS)).toHaveLength(1);
  });

  test('the catalogue lists the built-in types, and each example can be published', async ({ merchant }) => {
    const types = await listAll(merchant, '/v1/event_types');
    const payments = ['succeeded', 'failed', 'expired', 'refunded', 'paid', 'reversed', 'underpaid'];

    expect(types.map(({ name }) => name)).toEqual([...payments.map((name) => `payment.${name}`), 'webhook.test']);
    for (const { name, example } of types.slice(0, -1)) await merchant.publish({ type: name, data: example });
  });

  test('an event has at most 256 KiB, alone or in a batch', async ({ payhook: { operator }, merchant }) => {
    const [largest, over] = [buildEventOfSize(merchant, 256 * KIB), buildEventOfSize(merchant, 256 * KIB + 1)];
    const expectedSizeError = (param) => expectedError(413, { param, message: expect.stringContaining('256 KiB') });

    expect((await operator.post(EVENTS, largest)).status).toBe(202);
    expect(await operator.post(EVENTS, over)).toMatchObject(expectedSizeError(null));
    expect(await operator.post(BATCH, buildBatch([largest, over]))).toMatchObject(expectedSizeError('events[1]'));
  });

  test('an event is nested at most 64 deep, alone or in a batch', async ({ payhook: { operator }, merchant }) => {
    const buildNestedEvent = (depth: number) =>
      buildEventJson(merchant, `{"a":${'['.repeat(depth - 2)}${']'.repeat(depth - 2)}}`);
    const expectedDepthError = (param) => expectedError(400, { param, message: expect.stringContaining('64') });

    expect((await operator.post(EVENTS, buildNestedEvent(64))).status).toBe(202);
    expect(await operator.post(EVENTS, buildNestedEvent(65))).toMatchObject(expectedDepthError('data'));
    expect(await operator.post(BATCH, buildBatch([buildNestedEvent(64), buildNestedEvent(65)]))).toMatchObject(
      expectedDepthError('events[1].data'),
    );
  });
});

describe('batches', () => {
  test('each event retains its merchant and bytes, and the response is in request order', async ({
    payhook,
    merchant,
  }) => {
    const other = await payhook.createMerchant();
    const { status, body } = await payhook.operator.post(
      BATCH,
      buildBatch([buildEventJson(merchant, '{"n":1.0}'), buildEventJson(other, '{ "n":2.00 }')]),
    );

    expect(status).toBe(202);
    expect([...(await listAll(merchant, EVENTS)), ...(await listAll(other, EVENTS))]).toMatchObject([
      { id: body.data[0].id, body: expect.stringContaining('"data":{"n":1.0}}') },
      { id: body.data[1].id, body: expect.stringContaining('"data":{ "n":2.00 }}') },
    ]);
  });

  test('one invalid event rejects the batch, and the error names its index', async ({ payhook, merchant }) => {
    const first = buildEvent(merchant, { id: randomUUID() });

    for (const [fields, status, param] of [
      [{ type: 'payment.nope' }, 400, 'events[1].type'],
      [{ data: [] }, 400, 'events[1].data'],
      [{ extra: 1 }, 400, 'events[1].extra'],
      [{ merchant_id: 'nobody' }, 404, 'events[1].merchant_id'],
      [{ id: first.id, data: { a: 1 } }, 409, 'events[1].id'],
    ]) {
      expect(await payhook.operator.post(BATCH, { events: [first, buildEvent(merchant, fields)] })).toMatchObject(
        expectedError(status, { param, message: expect.stringContaining(param) }),
      );
    }
    expect(await listAll(merchant, EVENTS)).toEqual([]);
  });

  test('an event that was already accepted, or appears twice, is stored once', async ({ payhook, merchant }) => {
    const [old, added] = buildList(2, () => buildEvent(merchant, { id: randomUUID() }));
    await merchant.publish(old);
    const { data } = await expectSuccess(payhook.operator.post(BATCH, { events: [old, added, added] }));

    expect(listIds(data)).toEqual([old.id, added.id, added.id]);
    expect(listIds(await listAll(merchant, EVENTS))).toEqual([added.id, old.id]);
  });

  test('a batch creates at most 20,000 deliveries', async ({ launch, receiver }) => {
    const payhook = await launch();
    const [merchant, otherMerchant] = [await payhook.createMerchant(), await payhook.createMerchant()];
    for (const owner of [...Array(100).fill(merchant), otherMerchant])
      await owner.addEndpoint(receiver.url, { enabled: false });
    const events = buildList(200, () => buildEvent(merchant));

    for (const headers of [{}, { 'Idempotency-Key': 'a' }]) {
      expect(
        await payhook.operator.post(BATCH, { events: [...events, buildEvent(otherMerchant)] }, headers),
      ).toMatchObject(
        expectedError(400, { code: 'limit_exceeded', param: 'events', message: expect.stringMatching(/20001.*20000/) }),
      );
    }
    expect(await listAll(payhook.operator, EVENTS)).toEqual([]);
    const { data } = await expectSuccess(payhook.operator.post(BATCH, { events }));
    expect(new Set(listIds(data.flatMap(({ deliveries }) => deliveries))).size).toBe(20_000);
    expect(await countRows(payhook, merchant, ['deliveries'])).toEqual([20_000]);
  });

  test('a batch holds 1 to 1,000 events in at most 8 MiB', async ({ payhook: { operator }, merchant }) => {
    const send = (count: number, bytes = 0) =>
      operator.post(BATCH, buildBatch(buildList(count, () => buildEventJson(merchant, '{}'))).padEnd(bytes));

    expect((await send(1000, 8 * KIB * KIB)).body.data).toHaveLength(1000);
    expect(await send(0)).toMatchObject(expectedError(400, { param: 'events' }));
    expect(await send(1001)).toMatchObject(
      expectedError(400, { param: 'events', message: expect.stringContaining('1000') }),
    );
    expect(await send(1, 8 * KIB * KIB + 1)).toMatchObject(
      expectedError(413, { message: expect.stringContaining('8 MiB') }),
    );
  });
});

test('a publish with Payhook-Merchant is rejected at once after that merchant’s erasure', async ({
  payhook,
  merchant,
}) => {
  const publish = () => payhook.operator.asMerchant(merchant.id).post(EVENTS, buildEvent(merchant));
  await expectSuccess(publish());
  await expectSuccess(payhook.operator.delete(`/v1/merchants/${merchant.id}`));

  expect(await publish()).toMatchObject(expectedError(404, { code: 'not_found' }));
});
