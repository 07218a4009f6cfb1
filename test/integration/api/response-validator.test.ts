import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from './fixtures.ts';
import { createResponseValidator } from './route-samples.ts';

test('the response validator reports an undocumented field, also a nested one', async ({
  payhook,
  merchant,
  receiver,
}) => {
  const findSchemaViolation = await createResponseValidator(payhook);
  const { id } = await merchant.addEndpoint(receiver.url);
  const endpoint = await expectSuccess(merchant.get(`/v1/webhook_endpoints/${id}`));
  const validateBody = (body: object) =>
    findSchemaViolation({ method: 'GET', template: '/v1/webhook_endpoints/{id}' }, { status: 200, body });

  expect(validateBody(endpoint)).toBeNull();
  expect(validateBody({ ...endpoint, secret: 'leaked' })).toMatch(/additional properties/);
  expect(validateBody({ ...endpoint, health: { ...endpoint.health, extra: 1 } })).toMatch(/health.*additional/);
});
