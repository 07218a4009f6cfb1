import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildEvent, buildList, expectedError, listAll, listIds } from './support.ts';

const publishMany = async (payhook, merchant, count: number) =>
  (
    await expectSuccess(
      payhook.operator.post('/v1/events/batch', { events: buildList(count, () => buildEvent(merchant)) }),
    )
  ).data;

describe('pagination', () => {
  test.for(['/v1/event_types', '/v1/egress_ips'])(
    '%s returns all items by default, or pages with `limit`',
    async (path, { merchant }) => {
      const { data, next_cursor } = await expectSuccess(merchant.get(path));

      expect(next_cursor).toBeNull();
      expect((await expectSuccess(merchant.get(`${path}?limit=1`))).data).toEqual([data[0]]);
      expect(await listAll(merchant, path, { limit: 1 })).toEqual(data);
      expect(await merchant.get(`${path}?cursor=-1`)).toMatchObject(expectedError(400, { param: 'cursor' }));
    },
  );

  test('rows that share a timestamp are neither skipped nor repeated', async ({ payhook, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false });
    const newestFirst = (await publishMany(payhook, merchant, 60)).reverse();
    const deliveryIds = listIds(newestFirst.flatMap(({ deliveries }) => deliveries));

    const events = await listAll(merchant, '/v1/events', { limit: 7 });
    expect(listIds(events)).toEqual(listIds(newestFirst));
    expect(new Set(events.map(({ created_at }) => created_at)).size).toBeLessThan(60);
    for (const path of ['/v1/deliveries', `/v1/webhook_endpoints/${endpoint.id}/deliveries`]) {
      expect(listIds(await listAll(merchant, path, { limit: 7 }))).toEqual(deliveryIds);
    }
  });

  test('the other lists are paginated too, newest first', async ({ payhook: { operator }, merchant, receiver }) => {
    const keys = `/v1/merchants/${merchant.id}/keys`;
    await Promise.all(buildList(3, () => merchant.addEndpoint(receiver.url)));
    await Promise.all(buildList(3, () => expectSuccess(operator.post(keys))));

    for (const path of [keys, '/v1/webhook_endpoints', '/v1/audit_log', '/v1/merchants']) {
      const api = operator.asMerchant(merchant.id);
      const paged = await listAll(api, path, { limit: 2 });
      const timestamps = paged.map(({ created_at, at }) => created_at ?? at);
      expect(paged, path).toEqual(await listAll(api, path, { limit: 250 }));
      expect(timestamps, path).toEqual(timestamps.toSorted().reverse());
    }
  });

  test('a page has 50 rows by default and at most 250, and the last page has no cursor', async ({
    payhook,
    merchant,
  }) => {
    await publishMany(payhook, merchant, 250);

    expect((await expectSuccess(merchant.get('/v1/events'))).data).toHaveLength(50);
    expect(await expectSuccess(merchant.get('/v1/events?limit=250'))).toMatchObject({
      data: { length: 250 },
      next_cursor: null,
    });
    for (const limit of ['0', '251', '1.5', 'ten', '', '1&limit=2']) {
      expect(await merchant.get(`/v1/events?limit=${limit}`), limit).toMatchObject(
        expectedError(400, { param: 'limit', message: expect.stringContaining('250') }),
      );
    }
  });

  test('a cursor stays valid while rows are inserted and deleted', async ({ payhook, merchant }) => {
    const [oldest, middle] = await publishMany(payhook, merchant, 3);
    const { next_cursor } = await expectSuccess(merchant.get('/v1/events?limit=2'));
    await merchant.publish();
    await expectSuccess(payhook.operator.delete(`/v1/events/${middle.id}`));

    expect(listIds((await expectSuccess(merchant.get(`/v1/events?cursor=${next_cursor}`))).data)).toEqual([oldest.id]);
  });

  test('an invalid or foreign cursor is rejected, or returns only the caller’s rows', async ({ payhook, merchant }) => {
    const own = await merchant.publish();
    await publishMany(payhook, await payhook.createMerchant(), 2);
    const { next_cursor: foreign } = await expectSuccess(payhook.operator.get('/v1/events?limit=1'));

    for (const cursor of ['', 'null', '%00', "' or 1=1 --", `${foreign}0`]) {
      expect(await merchant.get(`/v1/events?cursor=${cursor}`)).toMatchObject(expectedError(400, { param: 'cursor' }));
    }
    for (const cursor of [foreign, 'z'.repeat(26)]) {
      expect(listIds((await expectSuccess(merchant.get(`/v1/events?cursor=${cursor}`))).data)).toEqual([own.id]);
    }
  });
});

describe('filters', () => {
  test('each filter, and each pair of filters, returns the matching rows', async ({ merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    await merchant.addEndpoint(receiver.url, { enabled: false });
    for (const [type, payment_id, merchant_order_id] of [
      ['payment.paid', 'p1', 'o1'],
      ['payment.succeeded', 'p1', 'o1'],
      ['payment.paid', 'p2', 'o1'],
      ['payment.paid', 'p3', 'o2'],
    ]) {
      const { deliveryId } = await merchant.publish({ type, data: { payment_id, merchant_order_id } });
      await merchant.waitForDelivery(deliveryId, 'SUCCESS');
    }
    const events = await listAll(merchant, '/v1/events');
    const eventRows = events.map((event) => ({ ...event, event_id: event.id, event_type: event.type }));
    const deliveryRows = events.flatMap((event) => event.deliveries.toReversed().map((row) => ({ ...event, ...row })));

    const common = [
      ['event_id', events[1].id],
      ['event_type', 'payment.paid'],
      ['payment_id', 'p1'],
      ['merchant_order_id', 'o1'],
      ['since', events[2].created_at],
      ['until', events[0].created_at],
    ];
    const withStatus = [...common, ['status', 'SUCCESS'], ['status', 'SKIPPED']];
    const matchesFilter = (row, [name, value]) =>
      name === 'since' ? row.created_at >= value : name === 'until' ? row.created_at < value : row[name] === value;

    for (const [path, rows, filters] of [
      ['/v1/events', eventRows, common],
      ['/v1/deliveries', deliveryRows, withStatus],
      [
        `/v1/webhook_endpoints/${endpoint.id}/deliveries`,
        deliveryRows.filter(({ endpoint_id }) => endpoint_id === endpoint.id),
        withStatus,
      ],
    ]) {
      const queries = filters.flatMap((a, index) => filters.slice(index).map((b) => Object.fromEntries([a, b])));
      for (const query of queries) {
        const expected = rows.filter((row) => Object.entries(query).every((filter) => matchesFilter(row, filter)));
        const listed = await listAll(merchant, path, { ...query, limit: 3 });
        expect(listIds(listed), `${path} ${JSON.stringify(query)}`).toEqual(listIds(expected));
      }
    }
  });

  test('an order is found by its merchant, and by the operator across merchants', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const data = { merchant_order_id: `订单 #1/&%_'${randomUUID()}`, payment_id: randomUUID() };
    const other = await payhook.createMerchant();
    for (const each of [merchant, other]) {
      await each.addEndpoint(receiver.url, { enabled: false });
      await each.publish({ data });
    }

    for (const path of ['/v1/events', '/v1/deliveries']) {
      for (const [name, value] of Object.entries(data)) {
        const listMerchantIds = async (api) =>
          (await listAll(api, path, { [name]: value })).map((row) => row.merchant_id);
        expect(await listMerchantIds(payhook.operator)).toEqual([other.id, merchant.id]);
        expect(await listMerchantIds(payhook.operator.asMerchant(other.id))).toEqual([other.id]);
        expect(await listMerchantIds(merchant)).toEqual([merchant.id]);
      }
    }
  });

  test('an id that is a number is found by its exact digits', async ({ payhook, merchant }) => {
    const event = `{"merchant_id":"${merchant.id}","type":"payment.paid","data":{"payment_id":8202522731445525542}}`;
    await expectSuccess(payhook.operator.post('/v1/events', event));
    await expectSuccess(payhook.operator.post('/v1/events/batch', `{"events":[${event}]}`));

    expect(await listAll(merchant, '/v1/events', { payment_id: '8202522731445525542' })).toHaveLength(2);
    expect(await listAll(merchant, '/v1/events', { payment_id: '8202522731445525543' })).toEqual([]);
  });

  test('a timestamp may have any offset, even with an unescaped plus sign', async ({ merchant }) => {
    const { created_at } = await expectSuccess(merchant.get(`/v1/events/${(await merchant.publish()).id}`));
    const formatWithOffset = (shift: number) =>
      new Date(Date.parse(created_at) + 5.5 * 3600_000 + shift).toISOString().replace('Z', '+05:30');

    expect(
      (await expectSuccess(merchant.get(`/v1/events?since=${formatWithOffset(0)}&until=${formatWithOffset(1)}`))).data,
    ).toHaveLength(1);
    expect((await expectSuccess(merchant.get(`/v1/events?since=${formatWithOffset(1)}`))).data).toEqual([]);
  });

  test('a misspelt, empty or ambiguous filter is rejected', async ({ merchant }) => {
    for (const query of [
      'staus=FAILED',
      'status=DONE',
      'status=FAILED&status=SKIPPED',
      'merchant_order_id=',
      'payment_id=%00',
      'since=2027-01-04T10:30:00',
      'until=01/02/2027',
      'event_type=payment.*',
    ]) {
      const [param] = query.split('=');
      expect(await merchant.get(`/v1/deliveries?${query}`), query).toMatchObject(expectedError(400, { param }));
    }
  });
});
