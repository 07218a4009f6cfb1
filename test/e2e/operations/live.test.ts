import { describe, expect } from 'vitest';
import { createTest } from '../../support/fixtures.ts';
import {
  listWorkflowIds,
  readProjectFile,
  runProgram,
  runTemporalCli,
  scrapeMetrics,
  skipUnlessInstalled,
} from '../../support/operations.ts';
import { findProgram } from '../../support/processes.ts';
import { createCertificate } from '../../support/self-signed-certificate.ts';
import { defineMemoryTests, HEAP_LIMIT_ENV } from '../api/memory.ts';

const tls = skipUnlessInstalled('openssl') ? createCertificate('receiver.test') : {};
const test = createTest(
  {
    ...HEAP_LIMIT_ENV,
    PAYHOOK_ALLOW_NETWORKS: '127.0.0.1/32',
    NODE_EXTRA_CA_CERTS: tls.certFile,
    PAYHOOK_COLOUR: 'blue',
  },
  { command: 'serve' },
).extend({ receiver: async ({ createReceiver }, use) => use(await createReceiver({ tls })) });

// The tests share one process, which is restarted if a previous test stopped it.
test.beforeEach(({ payhook }) => (payhook.isRunning() ? undefined : payhook.start()));

const getTemporalEnv = ({ env }) => ({ TEMPORAL_ADDRESS: env.TEMPORAL_ADDRESS });

describe('memory', () => defineMemoryTests(test));

describe('metrics', () => {
  test('count events, starts and attempts by outcome, and measure their latency', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    const before = await scrapeMetrics(payhook);
    await merchant.addEndpoint(receiver.url);
    receiver.respond(200, 400, 503, 301, ({ response }) => void response.socket.end('nonsense\r\n\r\n'));
    for (let index = 0; index < 5; index++) {
      const { deliveryId } = await merchant.publish({ id: `evt_${index}`, data: {} });
      await merchant.waitForDelivery(deliveryId, { attempts: 1 });
    }
    // A duplicate is not counted.
    await merchant.publish({ id: 'evt_0', data: {} });

    const getIncrements = async () =>
      Object.fromEntries(
        Object.entries(await scrapeMetrics(payhook)).map(([name, value]) => [name, value - before[name]]),
      );
    await expect.poll(getIncrements).toMatchObject({
      payhook_events_accepted_total: 5,
      payhook_workflow_starts_total: 5,
      payhook_eager_start_fallbacks_total: 0,
      'payhook_attempts_total{outcome="success"}': 1,
      'payhook_attempts_total{outcome="client_error"}': 1,
      'payhook_attempts_total{outcome="server_error"}': 1,
      'payhook_attempts_total{outcome="redirect"}': 1,
      'payhook_attempts_total{outcome="invalid_response"}': 1,
      payhook_response_seconds_count: 5,
      payhook_first_attempt_delay_seconds_count: 5,
      payhook_deliveries_retrying: 4,
    });
  });

  test('show the size and age of a backlog until it is empty', async ({ payhook, merchant, receiver }) => {
    await merchant.addEndpoint(receiver.url, { max_concurrency: 1 });
    receiver.respond('hang', 200);
    const startedAt = Date.now();
    await Promise.all([merchant.publish(), merchant.publish(), merchant.publish()]);
    const { response } = await receiver.waitForRequest();

    const metrics = await scrapeMetrics(payhook);
    expect(metrics.payhook_backlog_size).toBe(3);
    expect(metrics.payhook_backlog_age_seconds).toBeGreaterThan(0);
    expect(metrics.payhook_backlog_age_seconds).toBeLessThanOrEqual((Date.now() - startedAt) / 1000);

    response.end();
    await expect
      .poll(() => scrapeMetrics(payhook))
      .toMatchObject({ payhook_backlog_size: 0, payhook_backlog_age_seconds: 0 });
  });

  test('gain no series from new merchants, endpoints and events', async ({ payhook, receiver }) => {
    const listPayhookSeries = async () =>
      Object.keys(await scrapeMetrics(payhook)).filter((name) => !name.includes('_nodejs_'));
    const before = await listPayhookSeries();
    const merchant = await payhook.createMerchant();
    await merchant.addEndpoint(receiver.url);
    receiver.respond(418);
    await merchant.waitForDelivery((await merchant.publish({ type: 'payment.refunded' })).deliveryId, 'RETRYING');
    expect(await listPayhookSeries()).toEqual(before);
  });

  test('require an operator key', async ({ payhook, merchant }) => {
    expect((await payhook.operator.withKey().get('/metrics')).status).toBe(401);
    expect((await merchant.get('/metrics')).status).toBe(403);
  });

  test('pass Prometheus’s linter', async ({ payhook, skip }) => {
    skip(!findProgram('promtool') && !process.env.CI, 'promtool is not installed');
    const { text: input } = await payhook.operator.get('/metrics');
    expect(await runProgram('promtool', ['check', 'metrics'], {}, { input })).toMatchObject({ code: 0, stderr: '' });
  });

  test('are all named payhook_*, and match the docs and the alert rules', async ({ payhook }) => {
    const servedNames = new Set(Object.keys(await scrapeMetrics(payhook)).map((series) => series.replace(/{.*/, '')));
    const readMetricNames = (file) => new Set(readProjectFile(file).match(/\bpayhook_\w+\b(?!\*)/g));

    expect([...servedNames].filter((name) => !name.startsWith('payhook_'))).toEqual([]);
    expect([...servedNames]).toEqual(expect.arrayContaining([...readMetricNames('deploy/prometheus/alerts.yml')]));
    const applicationNames = [...servedNames].filter((name) => !/^payhook_(nodejs|process)_/.test(name));
    expect(readMetricNames('docs/operating.md')).toEqual(
      new Set(applicationNames.map((name) => name.replace(/_(bucket|sum|count)$/, ''))),
    );
  });
});

describe('the log', () => {
  test('has one line for each attempt, with its ids and result', async ({ payhook, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    receiver.respond(503, 200);
    const { id, deliveryId } = await merchant.publish();
    await merchant.waitForDelivery(deliveryId, 'RETRYING');
    await merchant.post(`/v1/deliveries/${deliveryId}/replay`);

    const commonFields = {
      level: 'info',
      msg: 'attempt',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      event_id: id,
      event_type: 'payment.succeeded',
      merchant_id: merchant.id,
      endpoint_id: endpoint.id,
      response_time_ms: expect.any(Number),
    };
    await expect
      .poll(() => payhook.logs().filter((line) => line.delivery_id === deliveryId))
      .toMatchObject([
        { ...commonFields, attempt: 1, trigger: 'scheduled', response_code: 503, status: 'RETRYING' },
        { ...commonFields, attempt: 2, trigger: 'replay', response_code: 200, status: 'SUCCESS' },
      ]);
  });

  test('contains only JSON lines', ({ payhook }) => {
    expect(payhook.logs()).toHaveLength(payhook.output().split('\n').length);
  });

  test('warns about an unknown setting', ({ payhook }) => {
    expect(payhook.logs()).toContainEqual(expect.objectContaining({ level: 'warn', names: ['PAYHOOK_COLOUR'] }));
  });
});

describe('Temporal’s CLI', () => {
  test('finds deliveries by event, merchant and endpoint', async ({ payhook, merchant, receiver }) => {
    const endpoint = await merchant.addEndpoint(receiver.url);
    await merchant.addEndpoint(`${receiver.url}/second`);
    const events = [await merchant.publish(), await merchant.publish()];
    const allDeliveries = events.flatMap((event) => event.deliveries);
    const expectMatches = (query, deliveries) =>
      expect.poll(() => listWorkflowIds(getTemporalEnv(payhook), query)).toEqual(deliveries.map(({ id }) => id).sort());

    await expectMatches(`PayhookMerchantId = '${merchant.id}'`, allDeliveries);
    await expectMatches(`PayhookEventId = '${events[0].id}'`, events[0].deliveries);
    await expectMatches(
      `PayhookEndpointId = '${endpoint.id}'`,
      allDeliveries.filter((delivery) => delivery.endpoint_id === endpoint.id),
    );
  });

  test('queries a delivery’s status, and replays it while RETRYING and after SUCCESS', async ({
    payhook,
    merchant,
    receiver,
  }) => {
    await merchant.addEndpoint(receiver.url);
    receiver.respond(500, 200);
    const { deliveryId } = await merchant.publish();
    const runWorkflowCommand = (...args) =>
      runTemporalCli(getTemporalEnv(payhook), 'workflow', ...args, '-w', deliveryId);

    await merchant.waitForDelivery(deliveryId, 'RETRYING');
    await expect
      .poll(async () => (await runWorkflowCommand('query', '--name', 'status')).queryResult)
      .toMatchObject([{ status: 'RETRYING', attempts: 1, response_code: 500 }]);
    await runWorkflowCommand('signal', '--name', 'replay');
    await runWorkflowCommand('result');
    const queueArgs = ['--task-queue', payhook.env.PAYHOOK_TASK_QUEUE];
    await runWorkflowCommand('signal-with-start', '--type', 'deliverWebhook', ...queueArgs, '--signal-name', 'replay');
    await merchant.waitForDelivery(deliveryId, { status: 'SUCCESS', attempts: 3 });
  });
});

test('a worker delivers what serve accepted, and serves health and metrics but no API', async ({
  payhook,
  launch,
  merchant,
  receiver,
}) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(500, 200);
  const { deliveryId } = await merchant.publish();
  await merchant.waitForDelivery(deliveryId, 'RETRYING');
  expect(await payhook.stop()).toBe(0);

  const worker = await launch(payhook.env, { command: 'worker' });
  await runTemporalCli(getTemporalEnv(worker), 'workflow', 'signal', '-w', deliveryId, '--name', 'replay');
  await expect.poll(() => scrapeMetrics(worker)).toMatchObject({ 'payhook_attempts_total{outcome="success"}': 1 });

  const getStatus = async (path) => (await worker.operator.get(path)).status;
  expect(await Promise.all(['/healthz', '/readyz'].map(getStatus))).toEqual([200, 200]);
  expect(await Promise.all(['/v1/events', '/', '/docs', '/openapi.json'].map(getStatus))).toEqual([404, 404, 404, 404]);
});
