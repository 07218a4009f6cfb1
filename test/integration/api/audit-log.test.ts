import { describe, expect } from 'vitest';
import { AUDIT_ACTIONS } from '../../../src/domain/enums.ts';
import { expectSuccess } from '../../support/api.ts';
import { SECOND_OPERATOR_KEY, test } from './fixtures.ts';
import { listAll } from './support.ts';

const listOldestFirst = async (api) => (await listAll(api, '/v1/audit_log', { limit: 250 })).reverse();

describe('the audit log', () => {
  test('each change is logged with its actor, target and time, and the entries survive an erasure', async ({
    payhook,
    receiver,
  }) => {
    const startedAt = new Date().toISOString();
    const { operator } = payhook;
    const merchant = await payhook.createMerchant();
    const merchantPath = `/v1/merchants/${merchant.id}`;
    const [key] = await listAll(operator, `${merchantPath}/keys`);
    const link = await expectSuccess(operator.post(`${merchantPath}/sign_in_links`));
    const { id } = await merchant.addEndpoint(receiver.url);
    const endpoint = `/v1/webhook_endpoints/${id}`;

    await expectSuccess(merchant.withKey(link.url.split('token=')[1]).post(`${endpoint}/rotate_secret`));
    await expectSuccess(merchant.post(`${endpoint}/expire_previous_secret`));
    await expectSuccess(merchant.post(`${endpoint}/recover`, { since: startedAt }));
    receiver.respond(500);
    const event = await merchant.publish();
    await merchant.waitForDelivery(event.deliveryId, 'RETRYING');
    await expectSuccess(merchant.post(`/v1/deliveries/${event.deliveryId}/cancel`));
    await expectSuccess(merchant.post(`/v1/deliveries/${event.deliveryId}/replay`));
    await merchant.waitForDelivery(event.deliveryId, 'RETRYING');
    receiver.respond(410);
    await expectSuccess(merchant.post(`/v1/events/${event.id}/replay`));
    await merchant.waitForDelivery(event.deliveryId, 'FAILED');
    await expectSuccess(merchant.patch(endpoint, { enabled: true }));
    const check = await expectSuccess(merchant.post(`${endpoint}/security_check`));
    await expect
      .poll(() => expectSuccess(merchant.get(`/v1/security_checks/${check.id}`)))
      .toMatchObject({ status: 'completed' });
    await expectSuccess(operator.post('/v1/pause'));
    const recovery = await expectSuccess(merchant.post('/v1/recoveries', { since: startedAt }));
    await expectSuccess(merchant.post(`/v1/recoveries/${recovery.id}/cancel`));
    const sample = await expectSuccess(merchant.post('/v1/sample_events', { type: 'payment.paid' }));
    await expectSuccess(operator.patch(merchantPath, { name: 'Renamed' }));
    await expectSuccess(operator.delete(`${merchantPath}/sign_in_links/${link.id}`));
    const operatorKey = await expectSuccess(
      operator.post('/v1/operator_keys', { name: 'Gateway', scopes: ['publish'] }),
    );
    await expectSuccess(operator.delete(`/v1/operator_keys/${operatorKey.id}`));
    await expectSuccess(merchant.delete(endpoint));
    await expectSuccess(operator.post('/v1/resume'));
    await expectSuccess(operator.delete(`/v1/events/${event.id}`));
    await expectSuccess(operator.delete(`${merchantPath}/keys/${key.id}`));
    await expectSuccess(operator.withKey(SECOND_OPERATOR_KEY).delete(merchantPath));

    const log = (await listOldestFirst(operator)).filter(
      ({ merchant_id, at }) => [merchant.id, 'operator'].includes(merchant_id) && at >= startedAt,
    );
    const firstActor = log[0].actor;
    expect(firstActor).toMatch(/^operator:[0-9a-f]{8}$/);
    expect(log.map(({ action, actor, target_id }) => [action, actor, target_id])).toEqual([
      ['merchant.created', firstActor, merchant.id],
      ['key.created', firstActor, key.id],
      ['sign_in_link.created', firstActor, link.id],
      ['endpoint.created', key.id, id],
      ['endpoint.secret_rotated', link.id, id],
      ['endpoint.previous_secret_expired', key.id, id],
      ['endpoint.recovery_started', key.id, id],
      ['delivery.cancelled', key.id, event.deliveryId],
      ['delivery.replayed', key.id, event.deliveryId],
      ['event.replayed', key.id, event.id],
      ['endpoint.disabled', 'payhook', id],
      ['endpoint.updated', key.id, id],
      ['endpoint.security_check_started', key.id, id],
      ['sending.paused', firstActor, 'operator'],
      ['recovery.started', key.id, recovery.id],
      ['recovery.cancelled', key.id, recovery.id],
      ['event.sample_sent', key.id, sample.id],
      ['merchant.updated', firstActor, merchant.id],
      ['sign_in_link.revoked', firstActor, link.id],
      ['operator_key.created', firstActor, operatorKey.id],
      ['operator_key.revoked', firstActor, operatorKey.id],
      ['endpoint.deleted', key.id, id],
      ['sending.resumed', firstActor, 'operator'],
      ['event.erased', firstActor, event.id],
      ['key.revoked', firstActor, key.id],
      ['merchant.erased', expect.stringMatching(`^(?!${firstActor})operator:`), merchant.id],
    ]);
    expect(log.map(({ action }) => action).sort()).toEqual(AUDIT_ACTIONS.toSorted());
    expect(log.filter(({ at }) => at < startedAt || at > new Date().toISOString())).toEqual([]);
  });

  test('an entry names the changed fields, and a request that changes nothing adds no entry', async ({
    merchant,
    receiver,
  }) => {
    const { id } = await merchant.addEndpoint(receiver.url);
    const change = { url: `${receiver.url}/2`, headers: { A: '1' }, enabled: false, max_concurrency: 16 };
    await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${id}`, change));
    await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${id}`, change));

    expect((await listOldestFirst(merchant)).slice(3)).toMatchObject([{ fields: ['url', 'headers', 'enabled'] }]);
  });

  test('a merchant that reuses an erased merchant’s id cannot read its entries', async ({ payhook, merchant }) => {
    await expectSuccess(payhook.operator.delete(`/v1/merchants/${merchant.id}`));
    const successor = await payhook.createMerchant({ id: merchant.id });

    expect((await listOldestFirst(successor)).map(({ action }) => action)).toEqual(['merchant.created', 'key.created']);
  });
});
