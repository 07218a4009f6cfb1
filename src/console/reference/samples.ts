import { BASE_URL } from '../state/installation.ts';
import type { ApiOperation, Schema } from './document.ts';

const SORT_KEY = '01jgq8v5c0x3k7d2m9r4t6w8yd';

/** By the last segment of a collection's path, or by a field's name without `_id`. */
const RESOURCES: Record<string, [variable: string, id: string]> = {
  event: ['EVENT_ID', `evt_${SORT_KEY}`],
  endpoint: ['ENDPOINT_ID', `ep_${SORT_KEY}`],
  delivery: ['DELIVERY_ID', `dlv_${SORT_KEY}`],
  recovery: ['RECOVERY_ID', `rec_${SORT_KEY}`],
  check: ['CHECK_ID', `chk_${SORT_KEY}`],
  key: ['KEY_ID', `key_${SORT_KEY}`],
  link: ['LINK_ID', `link_${SORT_KEY}`],
  merchant: ['MERCHANT_ID', 'acme'],
};

const VALUES: Record<string, unknown> = {
  url: 'https://shop.example/webhooks',
  type: 'payment.succeeded',
  event_type: 'payment.succeeded',
  events: 'payment.*',
  name: 'Acme',
  description: 'Production',
  secret: 'whsec_ZXhhbXBsZS1zZWNyZXQtb2YtMjQtYnl0ZXM=',
  api_key: 'ph_merchant_6f1c…',
  hint: '9a2e',
  headers: 'X-Token',
  payment_id: 'pay_7Xk2m9',
  merchant_order_id: 'order-10482',
  response_code: 200,
  response_time_ms: 84,
  max_concurrency: 16,
  success_rate: 1,
  attempts: 1,
  number: 1,
  version: 1,
  status: 'SUCCESS',
  enabled: true,
  passed: true,
  matches: true,
};

/** Finds the resource that `name`, such as `webhook_endpoints` or `event_id`, refers to. */
const findResource = (name: string) =>
  RESOURCES[name.replace(/_id$/, '').replace(/ies$/, 'y').replace(/s$/, '').split('_').at(-1) ?? ''];

/** Builds a response. A nullable field is null unless it has a typical value. `owner` names the enclosing resource. */
export function buildSample(schema: Schema, owner = 'event', name = ''): unknown {
  const { type, format, items, properties = {}, enum: enumValues } = schema.anyOf?.[0] ?? schema;
  const types = [type, schema.anyOf?.at(-1)?.type].flat();
  if (types[0] === 'array') return items ? [buildSample(items, findResource(name) ? name : owner, name)] : [];
  if (name in VALUES && (!enumValues || enumValues.includes(VALUES[name]))) return VALUES[name];
  if (types.includes('null') && !/^(delivered|last_attempt)_at$/.test(name)) return null;
  if (enumValues) return enumValues[0];
  switch (types[0]) {
    case 'object':
      return Object.fromEntries(
        Object.entries(properties).map(([field, value]) => [field, buildSample(value, owner, field)]),
      );
    case 'string':
      return format === 'date-time'
        ? '2027-01-04T10:30:45.120Z'
        : (/id$/.test(name) && findResource(name === 'id' ? owner : name)?.[1]) || '…';
    case 'boolean':
      return false;
    default:
      return 0;
  }
}

export const getResponseOwner = ({ path }: ApiOperation): string | undefined =>
  path
    .replace(/recover$/, 'recovery')
    .split('/')
    .findLast(findResource);

/** The command runs as shown once its variables are set. */
export function buildCurlCommand({ method, path, requestBody, security, 'x-access': access }: ApiOperation): string {
  const example = requestBody?.content?.['application/json']?.example;
  const target = path.replace(
    /(\w+)\/\{(\w+)\}/g,
    (_, collection, name) => `${collection}/$${findResource(name === 'id' ? collection : name)?.[0]}`,
  );
  const keyVariable = access === 'operator' || access === 'root' ? 'OPERATOR_KEY' : 'MERCHANT_KEY';
  return [
    `curl ${method === 'GET' ? '' : `-X ${method} `}"${BASE_URL}${target}"`,
    ...(security?.length === 0 ? [] : [`-H "Authorization: Bearer $${keyVariable}"`]),
    ...(example ? [`-d '${JSON.stringify(example, null, 2).replaceAll('\n', '\n  ')}'`] : []),
  ].join(' \\\n  ');
}
