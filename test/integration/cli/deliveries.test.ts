import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { createConnectedCli } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';

async function publishEvents(payhook, merchant, eventCount, data = {}) {
  const events = Array.from({ length: eventCount }, () => ({ merchant_id: merchant.id, type: 'payment.paid', data }));
  return (await expectSuccess(payhook.operator.post('/v1/events/batch', { events }))).data;
}

const getIds = (items) => items.map(({ id }) => id);

describe('lists', () => {
  test('a truncated list says so, and --all reads every page', async ({ payhook, merchant }) => {
    const cli = createConnectedCli(payhook, merchant.key);
    const expectedIds = getIds(await publishEvents(payhook, merchant, 260)).toReversed();

    const { stdout, stderr } = await cli.run('events', 'list', '-n', '2', '--since', '1h');

    expect(stdout.match(/evt_\w+/g)).toEqual(expectedIds.slice(0, 2));
    expect(stderr).toContain('--all');
    expect(getIds(await cli.runJson('events', 'list', '--all'))).toEqual(expectedIds);
  });

  test('one date as --since and --until selects that day', async ({ payhook, merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url, { enabled: false });
    const { id, created_at } = await merchant.getDelivery((await merchant.publish()).deliveryId);
    const date = created_at.slice(0, 10);
    const cli = createConnectedCli(payhook, merchant.key);
    expect(await cli.runJson('deliveries', 'list', '--since', date, '--until', date)).toMatchObject([{ id }]);
  });

  test('a misspelt type in a filter prints a warning', async ({ payhook }) => {
    const cli = createConnectedCli(payhook);
    const { stdout, stderr } = await cli.run('deliveries', 'list', '--type', 'payment.payed', '--json');
    expect([stdout, stderr]).toEqual(['[]\n', expect.stringContaining('did you mean "payment.paid"')]);
  });
});

test('a delivery is found by its order id, replayed and cancelled', async ({ payhook, merchant, receiver }) => {
  const cli = createConnectedCli(payhook);
  const endpoint = await merchant.addEndpoint(receiver.url);
  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');
  receiver.respond(500, 503, 200);
  const { id: eventId, deliveryId: id } = await merchant.publish({ data: { merchant_order_id: 'order 7' } });
  await merchant.waitForDelivery(id, 'RETRYING');

  expect(await cli.runJson('deliveries', 'list', '--order', 'order 7')).toMatchObject([{ id }]);
  expect(await cli.runJson('deliveries', 'list', '--endpoint', endpoint.id, '--status', 'retrying')).toMatchObject([
    { id },
  ]);
  const replayResult = await cli.run('deliveries', 'replay', id);
  expect(replayResult).toMatchObject({ code: 1, stdout: expect.stringMatching(/Attempt 2 \(replay\).*: 503/) });
  expect(await cli.runJson('deliveries', 'cancel', id)).toMatchObject({ status: 'CANCELLED' });
  expect(await cli.runJson('events', 'replay', eventId)).toMatchObject({ deliveries: [{ id, attempts: 3 }] });
  expect((await cli.run('events', 'show', eventId)).stdout).toContain('"merchant_order_id": "order 7"');
  expect((await cli.run('events', 'show', eventId, '--body')).stdout).toBe(`${receiver.requests.at(-1).body}`);
});

test.for([
  ['deliveries', 409, 1, /SUCCESS from an earlier attempt; the replay failed.*\n +Attempt 2 \(replay\).*: 409/],
  ['events', 500, 1, /SUCCESS from an earlier attempt; the replay failed.*\n +Attempt 2 \(replay\).*: 500/],
  ['deliveries', 204, 0, /: SUCCESS\n +Attempt 2 \(replay\).*: 204/],
])(
  '%s replay of a SUCCESS delivery waits for its own attempt, which gets %i',
  async ([group, status, code, outputPattern], { payhook, merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url);
    // The delay makes the command's first poll find SUCCESS without the new attempt.
    receiver.respond(200, () => sleep(100, status));
    const event = await merchant.publish();
    await merchant.waitForDelivery(event.deliveryId, 'SUCCESS');

    const result = await createConnectedCli(payhook).run(
      group,
      'replay',
      group === 'events' ? event.id : event.deliveryId,
    );

    expect(result).toMatchObject({ code, stdout: expect.stringMatching(outputPattern) });
  },
);

test('the text output has the order, delivery time, attempt URL, truncation and last failure', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const cli = createConnectedCli(payhook, merchant.key);
  const getStdout = async (...args) => (await cli.run(...args)).stdout;
  const endpoint = await merchant.addEndpoint(receiver.url);
  receiver.respond(({ response }) => void response.writeHead(500).end('x'.repeat(5000)), 200);
  const event = await merchant.publish({ data: { payment_id: 'pay_7', merchant_order_id: 'order-7' } });
  await merchant.waitForDelivery(event.deliveryId, 'RETRYING');
  await cli.runJson('deliveries', 'replay', event.deliveryId);
  await cli.runJson('endpoints', 'disable', endpoint.id);

  const deliveryText = await getStdout('deliveries', 'show', event.deliveryId);
  expect(deliveryText).toMatch(/^Payment +pay_7\nOrder +order-7$.*^Delivered +\d{4}-/ms);
  expect(deliveryText).toContain(`POST ${receiver.url}`);
  expect(deliveryText.match(/body is truncated/g)).toHaveLength(1);
  expect(await getStdout('deliveries', 'list')).toMatch(/ORDER\n.*order-7\n$/);
  expect(await getStdout('events', 'show', event.id)).toMatch(/DELIVERED\n.*\dZ\n$/);
  expect(await getStdout('endpoints', 'show', endpoint.id)).toMatch(/^Disabled +\d{4}-.*^Last failure +\S+Z {2}500$/ms);
});

describe('tail', () => {
  test('prints each event of a burst once and in order, and no earlier event', async ({ payhook, merchant }) => {
    await merchant.publish();
    const tail = createConnectedCli(payhook, merchant.key).start('events', 'tail', '--json');
    await tail.waitForOutput(/Waiting/);

    const burstEvents = await publishEvents(payhook, merchant, 230);
    await tail.waitForOutput(burstEvents.at(-1).id);
    const lastEvent = await merchant.publish();
    await tail.waitForOutput(lastEvent.id);

    expect((await tail.stop()).code).toBe(0);
    expect(getIds(tail.getJsonLines())).toEqual(getIds([...burstEvents, lastEvent]));
  });

  test('tracks a delivery after it has left the first page', async ({ payhook, merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url, { events: ['payment.succeeded'] });
    await merchant.addEndpoint(receiver.url, { events: ['payment.paid'], enabled: false });
    receiver.respond('hang');
    const tail = createConnectedCli(payhook, merchant.key).start('deliveries', 'tail');
    await tail.waitForOutput(/Waiting/);

    const slowEvent = await merchant.publish();
    const skippedEvents = await publishEvents(payhook, merchant, 110);
    await tail.waitForOutput(skippedEvents.at(-1).deliveries[0].id);
    const [laterEvent] = await publishEvents(payhook, merchant, 1);
    await tail.waitForOutput(laterEvent.deliveries[0].id);
    (await receiver.waitForRequest()).response.end();

    expect(await tail.waitForOutput(new RegExp(`${slowEvent.deliveryId} .* attempt 1`))).toBeTruthy();
  });
});

describe('recover', () => {
  /** Creates an enabled endpoint that has `deliveryCount` skipped deliveries, and returns its id. */
  async function createEndpointWithBacklog({ payhook, merchant, receiver }, deliveryCount, settings = {}) {
    const { id } = await merchant.addEndpoint(receiver.url, { enabled: false, ...settings });
    await publishEvents(payhook, merchant, deliveryCount);
    await createConnectedCli(payhook).runJson('endpoints', 'enable', id);
    return id;
  }

  test('sends the skipped deliveries, and shows its progress', async ({ payhook, merchant, receiver }) => {
    const id = await createEndpointWithBacklog({ payhook, merchant, receiver }, 12);
    const { code, stdout, stderr } = await createConnectedCli(payhook).run('recover', id, '--since', '1h');
    expect(code).toBe(0);
    expect(stderr).toMatch(/\[#+\] 12\/12\n$/);
    expect(stdout).toContain('Replayed 12 of 12 deliveries');
    await receiver.waitForRequest(12);
  });

  test('continues after Ctrl-C, blocks an overlapping recovery, and fails if the endpoint is disabled', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const id = await createEndpointWithBacklog({ payhook, merchant, receiver }, 600, { rate_limit: 1 });
    const cli = createConnectedCli(payhook);
    const starter = cli.start('recover', id, '--since', '1h');
    const [recoveryId] = await starter.waitForOutput(/rec_\w+/);
    const followHint = expect.stringContaining(`--follow ${recoveryId}`);
    expect(await starter.stop()).toMatchObject({ code: 130, stdout: followHint });

    const overlapResult = await cli.run('recover', id, '--since', '2h', '--json');
    expect(overlapResult.code).toBe(1);
    expect(JSON.parse(overlapResult.stderr).error).toMatchObject({ code: 'recovery_in_progress', message: followHint });

    const follower = cli.start('recover', '--follow', recoveryId);
    await merchant.patch(`/v1/webhook_endpoints/${id}`, { enabled: false });
    expect(await follower.result).toMatchObject({ code: 1, stdout: expect.stringContaining('was disabled') });
  });
});
