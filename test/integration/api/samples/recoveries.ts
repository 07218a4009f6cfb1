import { expectSuccess } from '../../../support/api.ts';

export async function seedSamples({ merchant, endpoint }) {
  const range = { since: '2020-01-01T00:00:00Z', until: '2020-01-02T00:00:00Z' };
  const recovery = await expectSuccess(merchant.post(`/v1/webhook_endpoints/${endpoint.id}/recover`, range));
  return {
    ids: { 'recoveries/{id}': recovery.id },
    bodies: { 'POST /v1/webhook_endpoints/{id}/recover': range, 'POST /v1/recoveries': range },
  };
}
