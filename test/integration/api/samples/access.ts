import { expectSuccess } from '../../../support/api.ts';

export async function seedSamples({ payhook, merchant }) {
  const key = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/keys`));
  const link = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`));
  const newOperatorKey = { name: 'Gateway', scopes: ['publish'] };
  const operatorKey = await expectSuccess(payhook.operator.post('/v1/operator_keys', newOperatorKey));
  return {
    ids: { 'keys/{key_id}': key.id, 'sign_in_links/{link_id}': link.id, 'operator_keys/{id}': operatorKey.id },
    bodies: {
      'PATCH /v1/merchants/{id}': { language: 'zh-CN' },
      'POST /v1/merchants': { name: 'Shop' },
      'POST /v1/operator_keys': newOperatorKey,
    },
  };
}
