import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { buildEvent, expectedError, listAll } from './support.ts';

const createOperatorKey = ({ operator }, scopes, name = 'Gateway') =>
  expectSuccess(operator.post('/v1/operator_keys', { name, scopes }));

test('an operator key is listed without its value, and stops working when it is revoked', async ({
  payhook,
  merchant,
}) => {
  const { operator } = payhook;
  const { api_key, ...key } = await createOperatorKey(payhook, [' Publish', 'publish']);
  const publish = async () => (await operator.withKey(api_key).post('/v1/events', buildEvent(merchant))).status;

  expect(await listAll(operator, '/v1/operator_keys')).toContainEqual({ ...key, scopes: ['publish'] });
  expect(await publish()).toBe(202);
  await expectSuccess(operator.delete(`/v1/operator_keys/${key.id}`));
  expect(await publish()).toBe(401);
});

test('another process accepts a revoked key for publishing for at most a second', async ({ launch }) => {
  const payhook = await launch();
  const merchant = await payhook.createMerchant();
  const { id, api_key } = await createOperatorKey(payhook, ['publish']);
  const publish = async () => (await payhook.operator.withKey(api_key).post('/v1/events', buildEvent(merchant))).status;
  expect(await publish()).toBe(202);

  await payhook.application.context.database.kysely.deleteFrom('api_keys').where('id', '=', id).execute();
  payhook.clock.advance(1001);

  expect(await publish()).toBe(401);
});

test('a stored idempotent response is not returned to a key without the scope', async ({ payhook }) => {
  const headers = { 'Idempotency-Key': crypto.randomUUID() };
  await expectSuccess(payhook.operator.post('/v1/merchants', { name: 'Shop' }, headers));
  const { api_key } = await createOperatorKey(payhook, ['read', 'publish']);

  const response = await payhook.operator.withKey(api_key).post('/v1/merchants', { name: 'Shop' }, headers);

  expect(response).toMatchObject(expectedError(403, { code: 'insufficient_scope' }));
});

test.for([
  ['/v1/operator_keys', { name: 'Gateway', scopes: [] }, 'scopes'],
  ['/v1/operator_keys', { name: 'Gateway', scopes: ['admin'] }, 'scopes[0]'],
  ['/v1/operator_keys', { scopes: ['read'] }, 'name'],
  ['keys', { scopes: ['erase'] }, 'scopes[0]'],
  ['sign_in_links', { view: 'merchants' }, 'view'],
])('POST %s rejects %j', async ([path, body, param], { payhook, merchant }) => {
  const target = path.startsWith('/') ? path : `/v1/merchants/${merchant.id}/${path}`;
  expect(await payhook.operator.post(target, body)).toMatchObject(expectedError(400, { param }));
});

test('an operator key cannot be imported as a merchant’s, or revoked through a merchant’s route', async ({
  payhook,
  merchant,
}) => {
  const { id, api_key } = await createOperatorKey(payhook, ['write']);
  const writer = payhook.operator.withKey(api_key);

  expect(await writer.post(`/v1/merchants/${merchant.id}/keys`, { api_key })).toMatchObject(expectedError(409));
  expect(await writer.delete(`/v1/merchants/operator/keys/${id}`)).toMatchObject(expectedError(404));
  expect(await writer.post('/v1/merchants/operator/keys')).toMatchObject(expectedError(404));
});

test('a sign-in link has scopes and a view, is listed until it is revoked, and then stops working', async ({
  payhook: { operator },
  merchant,
}) => {
  const path = `/v1/merchants/${merchant.id}/sign_in_links`;
  const { url, ...link } = await expectSuccess(
    operator.post(path, { scopes: ['read'], label: 'Support', view: 'events' }),
  );
  const parameters = new URLSearchParams(url.split('?')[1]);
  const visitor = operator.withKey(parameters.get('token'));

  expect(parameters.get('view')).toBe('/events');
  expect(await expectSuccess(visitor.get('/v1/me'))).toMatchObject({ scopes: ['read'] });
  expect(await listAll(operator, path)).toEqual([link]);
  await expectSuccess(operator.delete(`${path}/${link.id}`));
  expect([(await visitor.get('/v1/me')).status, await listAll(operator, path)]).toEqual([401, []]);
});

test('the audit log shows a key’s label, and an operator key’s name only to operators', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const { operator } = payhook;
  const labelled = await expectSuccess(operator.post(`/v1/merchants/${merchant.id}/keys`, { label: 'Deploy script' }));
  const support = await createOperatorKey(payhook, ['write'], 'Support desk');
  const path = `/v1/webhook_endpoints/${(await merchant.addEndpoint(receiver.url)).id}`;
  await expectSuccess(operator.withKey(labelled.api_key).patch(path, { enabled: false }));
  await expectSuccess(operator.withKey(support.api_key).asMerchant(merchant.id).patch(path, { enabled: true }));
  await expectSuccess(operator.delete(`/v1/merchants/${merchant.id}/keys/${labelled.id}`));
  const listUpdates = async (api) =>
    (await listAll(api, '/v1/audit_log')).filter(({ action }) => action === 'endpoint.updated');

  expect(await listUpdates(merchant)).toMatchObject([
    { actor_label: null, details: { enabled: true }, target_url: receiver.url },
    { actor_label: 'Deploy script', details: { enabled: false } },
  ]);
  expect((await listUpdates(operator.asMerchant(merchant.id)))[0].actor_label).toBe('Support desk');
  await expectSuccess(operator.delete(`/v1/merchants/${merchant.id}`));
  expect((await operator.get('/v1/audit_log?limit=250')).text).not.toMatch(
    new RegExp(`Deploy script|${receiver.port}`),
  );
});

test.for([
  ['École 7', 'éCOLE 7'],
  ['ΑΘΗΝΑ', 'αθηνα'],
  ['a^b\\c]d*[e', '^B\\C]D*[E'],
])('the merchant %s is found by %s', async ([name, search], { payhook }) => {
  const { id } = await payhook.createMerchant({ name });
  expect(await listAll(payhook.operator, '/v1/merchants', { search })).toMatchObject([{ id }]);
});
