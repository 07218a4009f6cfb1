import { expect } from 'vitest';
import { buildBody, buildHeaders } from '../../../src/signing/request.ts';
import { generateSecret } from '../../../src/signing/sign.ts';
import { createCli, createConnectedCli, writeTempFile } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';

const secret = generateSecret();
const data = '{"amount":10.10,"shop":"Café 😊","site":"https://shop.example/a b"}';
const body = `${buildBody({ id: 'evt_1', type: 'payment.paid', occurredAt: 0, data })}`;

const buildSignedHeaders = (timestamp?, signedBody = body) =>
  buildHeaders({
    eventId: 'evt_1',
    body: signedBody,
    secret,
    timestamp,
    deliveryId: 'dlv_1',
    number: 1,
    userAgent: 'Test',
  });

function formatCapture(text = body, headers = buildSignedHeaders()) {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return ['POST /webhooks HTTP/1.1', ...lines, '', text].join('\r\n');
}

async function runVerify(content, flags = ['--secret', secret], cli = createCli()) {
  const { code, stdout } = await cli.run('verify', writeTempFile(content), '--json', ...flags);
  const result = JSON.parse(stdout);
  expect(code).toBe(result.valid ? 0 : 1);
  return result;
}

test('an authentic request is valid in each capture format', async () => {
  const captures = [
    formatCapture(),
    `\ufeff${formatCapture().replaceAll('\r\n', '\n')}\n`,
    Buffer.from(`\ufeff${formatCapture()}`, 'utf16le'),
    formatCapture().replace(/^(?=\w)/gm, '> '),
    JSON.stringify({ headers: buildSignedHeaders(), body }),
  ];
  for (const content of captures) expect(await runVerify(content)).toMatchObject({ valid: true, cause: null });
});

test('a body on standard input is checked against --signature', async () => {
  const command = createCli({ WEBHOOK_SECRET: secret }).start(
    'verify',
    '--signature',
    buildSignedHeaders()['X-PGW-Signature'],
  );
  command.child.stdin.end(body);
  expect(await command.result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Valid/) });
});

test('a stale request is distinguished from a forged one, and --at sets the arrival time', async () => {
  const oldCapture = formatCapture(body, buildSignedHeaders(Date.UTC(2020, 0, 1) / 1000));
  const verifyAt = (time) => runVerify(oldCapture, ['--secret', secret, '--at', time]);
  expect(await verifyAt('2020-01-01T00:12Z')).toMatchObject({
    cause: 'stale_timestamp',
    message: expect.stringContaining('12 minutes'),
  });
  expect(await verifyAt('2019-12-31')).toMatchObject({ cause: 'future_timestamp' });
  expect(await verifyAt('2020-01-01T02:04:00+02:00')).toMatchObject({ valid: true });
});

test.for([
  ['another secret', generateSecret(), 'most likely'],
  ['a secret without its prefix', secret.slice(6), 'whsec_ prefix'],
  ['a secret in quotes', `"${secret}"`, 'quotes'],
])('%s is reported as the cause, and not printed', async ([, wrongSecret, evidence]) => {
  const result = await runVerify(formatCapture(), ['--secret', wrongSecret]);
  expect(result).toMatchObject({ cause: 'wrong_secret', message: expect.stringContaining(evidence) });
  expect(result.message).not.toContain(secret.slice(6, 20));
});

const reserializedBody = JSON.stringify(JSON.parse(body));

test.for([
  ['given extra spaces', body.replaceAll('":', '": '), 'whitespace was added'],
  ['escaped', body.replaceAll('/', '\\/').replace('é', '\\u00e9'), 'were escaped'],
  ['decoded as Latin-1', Buffer.from(body).toString('latin1'), 'Latin-1'],
  ['pretty-printed', JSON.stringify(JSON.parse(body), null, 2), 'differs from Payhook’s format'],
  ['re-serialized', reserializedBody, 'Content-Length is'],
])('a body that was %s is reported as the cause', async ([, changedBody, evidence]) => {
  const headers = { ...buildSignedHeaders(), 'Content-Length': Buffer.byteLength(body) };
  const result = await runVerify(formatCapture(changedBody, headers));
  expect(result).toMatchObject({ cause: 'body_changed', message: expect.stringContaining(evidence) });
});

test.for([
  ['Python', '{"shop": "Caf\\u00e9, a/b", "items": [1, 2]}'],
  ['PHP', '{"shop":"Caf\\u00e9, a\\/b","items":[1,2]}'],
])('data that %s published and a logger parsed is distinguished from a wrong secret', async ([, publishedData]) => {
  const sentBody = body.replace(data, publishedData);
  const result = await runVerify(
    JSON.stringify({ headers: buildSignedHeaders(undefined, sentBody), body: JSON.parse(sentBody) }),
  );
  expect(result).toMatchObject({ cause: 'body_changed', message: expect.stringContaining('The secret is correct') });
});

test('a capture in another encoding is not reported as a wrong secret', async () => {
  const result = await runVerify(Buffer.from(formatCapture(), 'latin1'));
  expect(result).toMatchObject({ cause: 'body_changed', message: expect.stringContaining('UTF-8') });
});

test('a body without a signature suggests --signature', async () => {
  expect(await runVerify(body)).toMatchObject({
    cause: 'missing_header',
    message: expect.stringContaining('--signature'),
  });
});

test('with a server, the body is compared with the original', async ({ payhook, merchant, receiver }) => {
  const endpoint = await merchant.addEndpoint(receiver.url);
  await payhook.operator.post('/v1/events', `{"merchant_id":"${merchant.id}","type":"payment.paid","data":${data}}`);
  const request = await receiver.waitForRequest();
  const signature = ['--signature', request.headers['x-pgw-signature']];
  const cli = createConnectedCli(payhook, merchant.key);

  const changedResult = await runVerify(
    JSON.stringify(JSON.parse(request.body)),
    [...signature, '--secret', endpoint.secret],
    cli,
  );
  const intactResult = await runVerify(request.body, [...signature, '--secret', secret], cli);

  expect(changedResult).toMatchObject({
    cause: 'body_changed',
    message: expect.stringMatching(/10\.10,.*10\.1,.*is correct/),
  });
  expect(intactResult).toMatchObject({
    cause: 'wrong_secret',
    message: expect.stringContaining('that the server sent'),
  });
});

test('an empty WEBHOOK_SECRET counts as unset', async () => {
  const cli = createCli({ WEBHOOK_SECRET: '' });
  expect(await runVerify(formatCapture(), ['--secret', secret], cli)).toMatchObject({ valid: true });
  expect((await cli.run('verify', writeTempFile(formatCapture()))).stderr).toContain(
    'The receiver’s secret is required',
  );
});
