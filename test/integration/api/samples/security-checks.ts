import { expectSuccess } from '../../../support/api.ts';

export async function seedSamples({ merchant, endpoint }) {
  const check = await expectSuccess(merchant.post(`/v1/webhook_endpoints/${endpoint.id}/security_check`));
  return { ids: { 'security_checks/{id}': check.id } };
}
