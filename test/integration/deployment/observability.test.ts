import { expect } from 'vitest';
import { readSettingText } from '../../../src/main/settings/environment.ts';
import { createLogger } from '../../../src/telemetry/logger.ts';
import { loadTracer } from '../../../src/telemetry/tracer.ts';
import { test } from '../../support/in-process.ts';
import { getProjectPath, runProgram, writeTempFile } from '../../support/operations.ts';

test('each response has a request id, which is the caller’s if that is safe to log', async ({
  payhook: { operator },
}) => {
  const getRequestId = async (path, id?) =>
    (await operator.get(path, id && { 'X-Request-Id': id })).headers.get('X-Request-Id');

  expect(await getRequestId('/v1/me', 'gateway-42')).toBe('gateway-42');
  for (const id of [
    await getRequestId('/missing'),
    await getRequestId('/healthz'),
    await getRequestId('/v1/me', 'a "b"'),
  ]) {
    expect(id).toMatch(/^[\da-f-]{36}$/);
  }
});

test('the request histogram is labelled by route, never by path', async ({ launch }) => {
  const { operator } = await launch();
  for (const path of ['/v1/events/evt_1', '/v1/events/evt_2', '/missing-1', '/missing-2']) await operator.get(path);

  const { text } = await operator.get('/metrics');

  expect(text.match(/(?<=^payhook_http_request_duration_seconds_count).*/gm)).toEqual([
    '{route="GET /v1/events/{id}",status="404"} 2',
    '{route="other",status="404"} 2',
  ]);
});

test('without an OTEL_ variable, no OpenTelemetry module is loaded', async () => {
  const script = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (specifier, context, resolve) => resolve(/opentelemetry\\/(sdk|exporter|core)|opentelemetry.js/.test(specifier) ? 'forbidden' : specifier, context) });
    await import('${getProjectPath('dist/src/main/server.js')}');
    console.log(await (await import('${getProjectPath('dist/src/telemetry/tracer.js')}')).loadTracer({}));`;
  expect(await runProgram(process.execPath, ['--input-type=module', '--eval', script])).toMatchObject({
    code: 0,
    stdout: 'undefined\n',
  });
  expect(
    await loadTracer({ OTEL_SERVICE_NAME: 'payhook', OTEL_SDK_DISABLED: 'TRUE' }, createLogger('silent')),
  ).toBeUndefined();
});

test('a secret is read from its file as people save it, and an ambiguous one is an error', () => {
  const readKey = (content, env = {}) =>
    readSettingText({ PAYHOOK_API_KEY_FILE: writeTempFile(content), ...env }, 'PAYHOOK_API_KEY');

  expect(['key', 'key\n', '\uFEFF key \r\n'].map((content) => readKey(content))).toEqual(['key', 'key', 'key']);
  expect(() => readKey('\n')).toThrow(/PAYHOOK_API_KEY_FILE.*is empty/);
  expect(() => readKey(Buffer.from('key', 'utf16le'))).toThrow('not UTF-8');
  expect(() => readKey('key', { PAYHOOK_API_KEY: 'other' })).toThrow('both set');
  expect(() => readKey('', { PAYHOOK_API_KEY_FILE: '/missing' })).toThrow('PAYHOOK_API_KEY_FILE cannot be read');
});
