import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect } from 'vitest';
import { createClient, PayhookError } from '../../../src/client/index.ts';
import { test } from '../../support/in-process.ts';

const createStubClient = (server, options = {}) => createClient({ url: server.url, apiKey: 'key', ...options });

test('a connection reset is retried, then reported as unreachable', async ({ receiver: server }) => {
  server.respond(({ response }) => void response.destroy());
  const result = createStubClient(server, { retries: 1 }).call('GET /v1/me');
  await expect(result).rejects.toBeInstanceOf(PayhookError);
  await expect(result).rejects.toMatchObject({ status: 0, code: 'unreachable', cause: expect.any(Error) });
  expect(server.requests).toHaveLength(2);
});

test.for([
  ['sends no response', () => {}],
  ['stalls in the body', (response) => response.writeHead(200, { 'Content-Type': 'application/json' }).write('{')],
])('a server that %s causes a timeout, also after a garbage collection', async ([, stall], { receiver: server }) => {
  setFlagsFromString('--expose-gc');
  server.respond(({ response }) => {
    runInNewContext('gc')();
    stall(response);
  });
  const client = createStubClient(server, { retries: 0, timeoutMs: 200 });
  await expect(client.call('GET /v1/me', { signal: new AbortController().signal })).rejects.toMatchObject({
    code: 'unreachable',
    message: expect.stringContaining('timed out after 200 ms'),
  });
});

test('an abort rejects the call with its reason, without a retry', async ({ receiver: server }) => {
  const controller = new AbortController();
  server.respond(() => controller.abort(new Error('cancelled')));
  const result = createStubClient(server).call('GET /v1/me', { signal: controller.signal });
  await expect(result).rejects.toThrow('cancelled');
  expect(server.requests).toHaveLength(1);
});

test('a redirect is an error, and is not followed', async ({ receiver: server }) => {
  server.respond(
    ({ response }) => void response.writeHead(301, { Location: '/v1/merchants' }).end(),
    ({ response }) => void response.end('{"data":[]}'),
  );
  const result = createStubClient(server).call('POST /v1/merchants', { body: { name: 'Acme' } });
  await expect(result).rejects.toMatchObject({ code: 'unexpected_answer' });
  expect(server.requests).toHaveLength(1);
});
