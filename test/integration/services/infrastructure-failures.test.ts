import http from 'node:http';
import net from 'node:net';
import { pipeline } from 'node:stream';
import { describe, expect, inject, vi } from 'vitest';
import { attemptDelivery } from '../../../activities/attempt-delivery.ts';
import { recordAttempt } from '../../../src/services/attempts.ts';
import {
  createDelivery,
  createInFlightDelivery,
  getAttemptNumbers,
  getDeliveryIds,
  holdRequests,
  publishMany,
  runSql,
  sendResponse,
  waitForDeliveries,
} from '../../support/deliveries.ts';
import { isPostgres } from '../../support/fixtures.ts';
import { listenOnLoopback } from '../../support/network/tcp-server.ts';
import { waitUntil } from '../../support/processes.ts';
import { DAY_MS, getEndpoint, MINUTE_MS, test, waitForCompletion, waitForEmptyOutbox } from './fixtures.ts';

/** Starts a CONNECT proxy to `receiver`. While `isDown`, it resets each connection. */
async function startEgressProxy(receiver, onTestFinished) {
  const proxy = { isDown: false };
  // Health probes always fail: one that succeeded just after the outage would attribute its last reset to the receiver.
  const server = http.createServer({ requireHostHeader: false }, ({ socket }) => socket.destroy());
  server.on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 Connected\r\n\r\n');
    pipeline(socket, net.connect(receiver.port, '127.0.0.1'), socket, () => {});
  });
  server.on('connection', (socket) => proxy.isDown && socket.resetAndDestroy());
  const { port, close } = await listenOnLoopback(server);
  onTestFinished(close);
  return Object.assign(proxy, { url: `http://127.0.0.1:${port}` });
}

async function countReservations({ application }) {
  const leases = application.context.database.kysely.selectFrom('leases').select('delivery_id');
  return (await leases.where('owner_token', 'is', null).execute()).length;
}

describe('while the egress proxy is down', () => {
  test('no attempt is consumed, no signal is sent, and no further workflow starts', async ({
    launch,
    receiver,
    onTestFinished,
  }) => {
    const proxy = await startEgressProxy(receiver, onTestFinished);
    const payhook = await launch({ PAYHOOK_EGRESS_PROXY: proxy.url });
    const merchant = await payhook.createMerchant();
    const endpoint = await merchant.addEndpoint(receiver.url, { max_concurrency: 2 });
    const { engine, startedIds } = payhook.workflows;
    const [start, signal, signalWithStart] = ['start', 'signal', 'signalWithStart'].map((name) =>
      vi.spyOn(engine, name),
    );
    const send = vi.spyOn(payhook.application.attemptDependencies.httpClient, 'send');
    proxy.isDown = true;
    const ids = await publishMany(payhook, merchant, 6);

    const isDirect = inject('firstAttempt') === 'direct';
    // Each step is Temporal's longest activity retry interval, and together they outlast any lease. A direct attempt is
    // retried only when its lease has expired, so the clock advances once both slots are reserved again.
    for (let step = 0; step < (isDirect ? 3 : 10); step++) {
      const sendCount = send.mock.calls.length;
      if (step > 0) payhook.clock.advance(isDirect ? MINUTE_MS : 10_000);
      await waitUntil('the attempts to be retried', async () =>
        isDirect
          ? send.mock.calls.length === 2 * (step + 1) && (await countReservations(payhook)) === 2
          : send.mock.calls.length >= sendCount + 4,
      );
    }
    const expectedIds = isDirect ? [] : ids.slice(0, 2);
    expect([...startedIds]).toEqual(expectedIds);
    expect([start, signal, signalWithStart].map((spy) => spy.mock.calls.length)).toEqual([expectedIds.length, 0, 0]);
    for (const id of ids) expect(await merchant.getDelivery(id)).toMatchObject({ status: 'PENDING', attempts: 0 });
    expect((await getEndpoint(merchant, endpoint)).health).toEqual(endpoint.health);

    proxy.isDown = false;
    if (isDirect) payhook.clock.advance(MINUTE_MS);
    await waitForDeliveries(merchant, ids, { status: 'SUCCESS', attempts: 1 });
    expect(getDeliveryIds(receiver).sort()).toEqual(ids);
  });

  test('a retry stays RETRYING beyond its retry window, and is sent afterwards', async ({
    launch,
    receiver,
    onTestFinished,
  }) => {
    const proxy = await startEgressProxy(receiver, onTestFinished);
    const payhook = await launch({ PAYHOOK_EGRESS_PROXY: proxy.url });
    const merchant = await payhook.createMerchant();
    receiver.respond(({ response }) => void response.writeHead(500, { Connection: 'close' }).end(), 200);
    const { id } = await createDelivery(merchant, receiver.url);
    await merchant.waitForDelivery(id, 'RETRYING');
    const send = vi.spyOn(payhook.application.attemptDependencies.httpClient, 'send');
    proxy.isDown = true;
    payhook.clock.advance(4 * DAY_MS);

    await waitUntil('the activity to be retried', () => send.mock.calls.length >= 2);
    expect(await merchant.getDelivery(id)).toMatchObject({ status: 'RETRYING', attempts: 1 });
    proxy.isDown = false;
    await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts: 2 });
  });
});

test('a 2xx that is recorded after its lease has expired overrides another worker’s 500', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { id, endpoint, request } = await createInFlightDelivery(merchant, receiver);
  receiver.respond(500);
  payhook.clock.advance(2 * MINUTE_MS);
  // Temporal reruns the activity on another worker.
  const rerun = { time: 0, externalReplays: { runId: 'run_1', count: 0 } };
  expect((await attemptDelivery(payhook.application.attemptDependencies, id, rerun)).state.status).toBe('RETRYING');
  sendResponse(request, 200);

  expect(await merchant.waitForDelivery(id, 'SUCCESS')).toMatchObject({
    next_retry_at: null,
    attempt_log: [
      { number: 1, response_code: 500 },
      { number: 2, response_code: 200 },
    ],
  });
  await waitForEmptyOutbox(payhook, endpoint);
  await waitForCompletion(payhook, id);
  expect(getAttemptNumbers(receiver)).toEqual([1, 1]);
});

describe('the record of an attempt', () => {
  test('is retried during a database outage, and the POST is not', async ({ launch, receiver }) => {
    const payhook = await launch();
    const merchant = await payhook.createMerchant();
    const { id, request } = await createInFlightDelivery(merchant, receiver);
    await runSql(payhook, 'alter table attempts rename to unavailable');
    sendResponse(request, 200);
    await waitUntil('the record to fail', () => payhook.logs().some((line) => line.delivery_id === id));
    await runSql(payhook, 'alter table unavailable rename to attempts');

    await merchant.waitForDelivery(id, { status: 'SUCCESS', attempts: 1 });
    await waitForCompletion(payhook, id);
    expect(getAttemptNumbers(receiver)).toEqual([1]);
  });

  test('changes nothing if it is repeated', async ({ payhook, merchant, receiver }) => {
    const { id, endpoint } = await createDelivery(merchant, receiver.url);
    const [delivery, { health }] = [
      await merchant.waitForDelivery(id, 'SUCCESS'),
      await getEndpoint(merchant, endpoint),
    ];
    const { context, attemptDependencies } = payhook.application;
    const attempt = await context.database.kysely
      .selectFrom('attempts')
      .selectAll()
      .where('delivery_id', '=', id)
      .executeTakeFirstOrThrow();
    const outcome = { kind: 'response', status: 200 };
    await recordAttempt(attemptDependencies.writer, { attempt, outcome, cycleNumber: 1, replaysRequested: 0 });

    expect(await merchant.getDelivery(id)).toEqual(delivery);
    expect((await getEndpoint(merchant, endpoint)).health).toEqual(health);
  });

  const REJECTED_TEXT = 'rejected-text';
  const TRIGGER = 'create trigger reject_text before insert on attempts for each row';
  // On PostgreSQL a constraint rejects the body and a trigger the message, which have different SQLSTATE classes.
  const REJECTION_DDL = isPostgres
    ? `alter table attempts add check (response_body <> '${REJECTED_TEXT}');
       create function reject_row() returns trigger language plpgsql as $$ begin raise exception 'invalid row'; end $$;
       ${TRIGGER} when (new.error_message like '%${REJECTED_TEXT}') execute function reject_row()`
    : `${TRIGGER} when (new.response_body = '${REJECTED_TEXT}' or new.error_message like '%${REJECTED_TEXT}')
       begin select raise(abort, 'invalid row'); end`;

  test('that the database rejects is stored without the response text, and fails no other record', async ({
    launch,
    receiver,
  }) => {
    const payhook = await launch();
    await runSql(payhook, REJECTION_DDL);
    const merchant = await payhook.createMerchant();
    const endpoint = await merchant.addEndpoint(receiver.url);
    const held = holdRequests(receiver);
    const ids = await publishMany(payhook, merchant, 6);
    await held.waitForCount(6);
    const [bodyId, redirectId] = [ids[1], ids[4]];

    // Operations are delayed until all six records are submitted, so that they share a batch.
    const { writer } = payhook.application.attemptDependencies;
    const { submit } = writer;
    const allSubmitted = Promise.withResolvers<void>();
    let recordCount = 0;
    vi.spyOn(writer, 'submit').mockImplementation(async (operation) => {
      if (operation.phase === 'update' && ++recordCount === ids.length) allSubmitted.resolve();
      await allSubmitted.promise;
      return submit(operation);
    });
    for (const { headers, response } of held.open) {
      const id = headers['x-pgw-delivery-id'];
      if (id === redirectId) response.writeHead(302, { Location: `/${REJECTED_TEXT}` }).end();
      else response.end(id === bodyId ? REJECTED_TEXT : 'ok');
    }

    await waitForEmptyOutbox(payhook, endpoint);
    const expectedById = {
      [bodyId]: { status: 'SUCCESS', attempt_log: [{ response_code: 200, response_body: null }] },
      [redirectId]: {
        status: 'RETRYING',
        attempt_log: [{ response_code: 302, error: { code: 'redirect', message: '' } }],
      },
    };
    for (const id of ids) {
      expect(await merchant.getDelivery(id)).toMatchObject(
        expectedById[id] ?? { status: 'SUCCESS', attempt_log: [{ response_body: 'ok' }] },
      );
    }
    expect([receiver.requests.length, recordCount]).toEqual([6, 8]);
    expect(
      payhook
        .logs()
        .filter(({ err }) => err)
        .map((line) => line.delivery_id)
        .sort(),
    ).toEqual([bodyId, redirectId]);
    expect(payhook.output()).not.toContain(REJECTED_TEXT);
  });
});
