import { expect } from 'vitest';
import { createCanary, findLeaks } from '../../integration/api/support.ts';
import { expectSuccess } from '../../support/api.ts';
import { writeTempFile } from '../../support/cli.ts';
import { respondWith } from '../../support/deliveries.ts';
import { test } from '../../support/fixtures.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';

const [TRACE_ID, PUBLISHER_SPAN_ID] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

test('`payhook api` and a direct worker deliver, with one trace from the publisher through every attempt', async ({
  launch,
  createReceiver,
  temporal,
  skip,
}) => {
  skip(shouldSkipOpenssl(), 'openssl is not installed');
  const authority = createCertificates();
  const serverOptions = { tls: authority.getTlsOptions() };
  const [receiver, issuer, jsonCollector, protobufCollector] = [
    await createReceiver(serverOptions),
    await createReceiver(serverOptions),
    await createReceiver(),
    await createReceiver(),
  ];
  const [payload, query, client_secret, access_token] = ['payload', 'query', 'secret', 'token'].map(createCanary);
  const settings = {
    PAYHOOK_MODE: 'sandbox',
    PAYHOOK_ALLOW_NETWORKS: '127.0.0.1/32',
    PAYHOOK_RETRY_SCHEDULE: '20ms',
    OTEL_BSP_SCHEDULE_DELAY: '20',
  };
  const api = await launch(
    { ...settings, TEMPORAL_ADDRESS: '127.0.0.1:9', OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: protobufCollector.url },
    { command: 'api' },
  );
  const merchant = await api.createMerchant();
  const tls = authority.issueClientTls('shop');
  await merchant.addEndpoint(`${receiver.url}?key=${query}`, {
    tls,
    oauth2: { token_url: issuer.url, client_id: 'shop', client_secret },
  });
  issuer.respond(respondWith(200, {}, JSON.stringify({ access_token })));
  receiver.respond(500, 200);
  const event = { merchant_id: merchant.id, type: 'payment.paid', data: { payment_id: payload } };
  const { deliveries } = await expectSuccess(
    api.operator.post('/v1/events', event, { traceparent: `00-${TRACE_ID}-${PUBLISHER_SPAN_ID}-01` }),
  );
  expect((await api.operator.get('/metrics')).text).not.toMatch(/^payhook_worker_up/m);
  expect(await merchant.getDelivery(deliveries[0].id)).toMatchObject({ attempts: 0 });

  const { TEMPORAL_ADDRESS, PAYHOOK_ENCRYPTION_KEY, ...sharedEnv } = api.env;
  const workerEnv = {
    PAYHOOK_ENCRYPTION_KEY: '',
    PAYHOOK_ENCRYPTION_KEY_FILE: writeTempFile(`${PAYHOOK_ENCRYPTION_KEY}\r\n`),
    PAYHOOK_FIRST_ATTEMPT: 'direct',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: jsonCollector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  const worker = await launch({ ...sharedEnv, ...workerEnv }, { command: 'worker' });

  await merchant.waitForDelivery(deliveries[0].id, { status: 'SUCCESS', attempts: 2 });
  const listSpans = () =>
    jsonCollector.requests.flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);
  await expect.poll(listSpans).toMatchObject([
    { name: 'attempt', traceId: TRACE_ID, status: { code: 2 } },
    { name: 'attempt', traceId: TRACE_ID, status: {} },
  ]);
  // In protobuf an id is its bytes. The API's span has the attempts' parent as its id, and the publisher's as its parent.
  const readApiSpans = () => Buffer.concat(protobufCollector.requests.map(({ body }) => body));
  await expect
    .poll(() => readApiSpans().toString('hex'))
    .toMatch(new RegExp(`${TRACE_ID}1208${listSpans()[0].parentSpanId}.{0,12}${PUBLISHER_SPAN_ID}`));

  const history = JSON.stringify(await temporal.workflow.getHandle(deliveries[0].id).fetchHistory());
  const outputs = JSON.stringify(listSpans()) + readApiSpans() + history + api.output() + worker.output();
  expect(
    findLeaks(outputs, [payload, query, client_secret, access_token, tls.client_key.split('\n')[1], merchant.key]),
  ).toEqual([]);
  expect(
    [...receiver.requests, ...issuer.requests].flatMap(({ rawHeaders }) =>
      rawHeaders.filter((name) => /^(trace|baggage)/i.test(name)),
    ),
  ).toEqual([]);
});
