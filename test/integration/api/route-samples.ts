import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { routes } from '../../../src/contract/index.ts';
import { expectSuccess } from '../../support/api.ts';

/** Each module returns the path ids and request bodies of one group of routes. */
const SAMPLE_MODULES = Object.values(import.meta.glob('./samples/*.ts', { eager: true }));

export const ROUTES = Object.entries(routes).map(([name, route]) => {
  const [method, template] = name.split(' ');
  return { ...route, name, method, template };
});

/** Creates a merchant with one resource of each type, and builds a valid request on them for any route. */
export async function seedResources(payhook, url: string) {
  const merchant = await payhook.createMerchant();
  const endpoint = await merchant.addEndpoint(url, { enabled: false });
  const event = await merchant.publish();
  await expectSuccess(merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, { enabled: true }));

  const ids = {
    'merchants/{id}': merchant.id,
    'webhook_endpoints/{id}': endpoint.id,
    'events/{id}': event.id,
    'deliveries/{id}': event.deliveryId,
    'deliveries/{event_id}': event.id,
  };
  const bodies = {};
  for (const { seedSamples } of SAMPLE_MODULES) {
    const samples = await seedSamples({ payhook, merchant, endpoint, event, url });
    Object.assign(ids, samples.ids);
    Object.assign(bodies, samples.bodies);
  }

  function buildRequest({ name, template }) {
    const path = template.replace(/(\w+)\/\{\w+\}/g, (part, collection) => `${collection}/${ids[part]}`);
    return { path, body: bodies[name] };
  }
  return {
    merchant,
    ids: Object.values(ids),
    buildRequest,
    sendRequest(api, route, headers?: Record<string, string>) {
      const { path, body } = buildRequest(route);
      return api.request(route.method, path, body, headers);
    },
  };
}

/** Returns a function that returns a response's violation of the server's OpenAPI document, or null. */
export async function createResponseValidator(payhook) {
  const document = await expectSuccess(payhook.operator.get('/openapi.json'));
  // The published response schemas allow unknown fields. Closing them makes an undocumented field a violation.
  for (const schema of Object.values(document.components.schemas)) {
    if (schema.properties) schema.additionalProperties = false;
  }
  // Each validator runs only a few times, so optimizing its code would cost more than it saves.
  const options = { strict: false, inlineRefs: false, code: { optimize: false } };
  const ajv = formats.default(new Ajv2020(options)).addSchema(document, 'api');

  return ({ method, template }, { status, body }) => {
    const verb = method.toLowerCase();
    const statusKey = status < 400 ? String(status) : 'default';
    const response = document.paths[template][verb].responses[statusKey];
    if (!response) return `${status} is not documented`;
    if (!response.content) return body === undefined ? null : 'its body is not documented';

    const [contentType] = Object.keys(response.content);
    if (contentType === 'text/csv') return body === undefined ? null : 'its body is JSON';

    const pointer = ['paths', template, verb, 'responses', statusKey, 'content', 'application/json', 'schema'];
    const validate = ajv.getSchema(`api#/${pointer.map((part) => encodeURI(part.replaceAll('/', '~1'))).join('/')}`);
    return validate(body) ? null : ajv.errorsText(validate.errors);
  };
}
