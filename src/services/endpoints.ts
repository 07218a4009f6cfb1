import type { Alert } from '../domain/built-in-event-types.ts';
import {
  disableEndpoint,
  type Endpoint,
  type EndpointCredentials,
  type EndpointTransition,
  enableEndpoint,
  getEndpointStatus,
} from '../domain/endpoint.ts';
import { type CredentialChanges, changeCredentials } from '../domain/endpoint-credentials.ts';
import { changeEndpointUrl, INITIAL_HEALTH } from '../domain/endpoint-health.ts';
import { computeExpiryAlertTime } from '../domain/endpoint-tls.ts';
import { ConflictError, LimitExceededError, NotFoundError, requireFound } from '../domain/errors.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { LIMITS } from '../domain/limits.ts';
import { generateSecret } from '../signing/sign.ts';
import {
  deletePreviousUrls,
  findEndpointIds,
  insertEndpoint,
  insertPreviousUrl,
  lockEndpoints,
  updateEndpoint,
} from '../store/endpoints.ts';
import { lockMerchant } from '../store/merchants.ts';
import { stopRecoveries } from '../store/recoveries.ts';
import { recordAuditEntry } from './audit.ts';
import type { TransactionContext } from './context.ts';
import { DeliveryBatch } from './delivery-batch.ts';
import { decryptCredentials, withCredentials } from './endpoint-credentials.ts';

const PLAIN_SETTINGS = ['description', 'events', 'max_concurrency', 'rate_limit'] as const;
const DEFAULT_MAX_CONCURRENCY = 16;

export interface EndpointChanges extends CredentialChanges, Partial<Pick<Endpoint, (typeof PLAIN_SETTINGS)[number]>> {
  enabled?: boolean;
  paused?: boolean;
  ordered?: boolean;
  filter?: Endpoint['payload_filter'];
  /** The change fails unless the endpoint has this `version`. */
  expected_version?: number;
}

export interface NewEndpoint extends EndpointChanges {
  destination: NonNullable<EndpointChanges['destination']>;
  secret?: string;
}

/** Locks an endpoint that belongs to `merchantId` and is not deleted. */
export async function lockMerchantEndpoint(
  { transaction }: TransactionContext,
  merchantId: string,
  id: string,
): Promise<Endpoint> {
  const [endpoint] = await lockEndpoints(transaction, [id]);
  if (endpoint?.merchant_id !== merchantId || endpoint.deleted_at !== null) throw new NotFoundError('endpoint');
  return endpoint;
}

export function assertEndpointEnabled(endpoint: Endpoint): void {
  const status = getEndpointStatus(endpoint);
  if (status === 'deleted') throw new ConflictError('endpoint_deleted', 'The endpoint has been deleted.');
  if (status === 'disabled') throw new ConflictError('endpoint_disabled', 'The endpoint is disabled. Enable it first.');
}

/** Stores a locked endpoint, and emits `alerts` about it in the same transaction. */
export async function saveEndpoint(
  context: TransactionContext,
  endpoint: Endpoint,
  alerts: Alert[] = [],
): Promise<void> {
  await updateEndpoint(context.transaction, endpoint);
  const batch = new DeliveryBatch(context);
  batch.emitAlerts(endpoint, alerts);
  await batch.flush();
}

/** `fieldNames` are the fields of the request, for the audit log. */
export async function createEndpoint(
  context: TransactionContext,
  merchantId: string,
  request: NewEndpoint,
  fieldNames: string[],
): Promise<{ endpoint: Endpoint; secret: string }> {
  const { transaction, ids, cipher } = context;
  const { secret = generateSecret(), enabled = true } = request;
  const credentials = changeCredentials({ secret, headers: [] }, request);
  requireFound(await lockMerchant(transaction, merchantId), 'merchant');
  if ((await findEndpointIds(transaction, merchantId)).length >= LIMITS.endpointsPerMerchant) {
    throw new LimitExceededError(`A merchant can have at most ${LIMITS.endpointsPerMerchant} endpoints.`);
  }

  const id = ids.generateId('ep');
  const createdAt = getIdTimestamp(id);
  const endpoint: Endpoint = {
    ...INITIAL_HEALTH,
    id,
    merchant_id: merchantId,
    url: request.destination.url,
    url_version: 1,
    description: request.description ?? '',
    events: request.events ?? ['*'],
    payload_filter: request.filter ?? null,
    version: 1,
    encrypted_credentials: cipher.encrypt(id, credentials),
    disabled_reason: enabled ? null : 'manual',
    disabled_at: enabled ? null : createdAt,
    deleted_at: null,
    skip_cursor: null,
    paused_at: request.paused ? createdAt : null,
    resumed_at: null,
    is_ordered: request.ordered ? 1 : 0,
    ordering_cursor: null,
    secret_created_at: createdAt,
    secret_reported_stale: 0,
    certificate_alert_at: computeExpiryAlertTime(credentials.tls),
    previous_expires_at: null,
    max_concurrency: request.max_concurrency ?? DEFAULT_MAX_CONCURRENCY,
    rate_limit: request.rate_limit ?? null,
    next_send_at: 0,
    created_at: createdAt,
  };
  await insertEndpoint(transaction, endpoint);
  await recordAuditEntry(context, { merchantId, action: 'endpoint.created', targetId: id, fields: fieldNames });
  return { endpoint, secret };
}

export async function changeEndpoint(
  context: TransactionContext,
  merchantId: string,
  id: string,
  changes: EndpointChanges,
): Promise<Endpoint> {
  const { transaction } = context;
  const previous = await lockMerchantEndpoint(context, merchantId, id);
  if ((changes.expected_version ?? previous.version) !== previous.version) {
    const message = `The endpoint has been changed since version ${changes.expected_version}. Read it again.`;
    throw new ConflictError('edit_conflict', message, 'expected_version');
  }
  const now = context.clock.now();
  const storedCredentials = decryptCredentials(context, previous);
  const credentials = changeCredentials(storedCredentials, changes, previous);
  const { endpoint, alerts } = applySettings(withCredentials(context, previous, credentials), changes, now);
  if (credentials.tls?.id !== storedCredentials.tls?.id)
    endpoint.certificate_alert_at = computeExpiryAlertTime(credentials.tls);

  const [before, after] = [describeSettings(previous, storedCredentials), describeSettings(endpoint, credentials)];
  const fields = Object.keys(after).filter((name) => JSON.stringify(after[name]) !== JSON.stringify(before[name]));
  if (fields.length === 0) return previous;
  if (fields.includes('url')) {
    await insertPreviousUrl(transaction, {
      endpoint_id: id,
      url_version: previous.url_version,
      url: previous.url,
      replaced_at: now,
    });
  }
  if (fields.includes('enabled') && !after.enabled) await stopRecoveries(transaction, id);
  const changed = { ...endpoint, version: previous.version + 1 };
  await saveEndpoint(context, changed, alerts);
  const details = Object.fromEntries(
    fields.flatMap((name) => (typeof after[name] === 'boolean' ? [[name, after[name]]] : [])),
  );
  await recordAuditEntry(context, { merchantId, action: 'endpoint.updated', targetId: id, fields, details });
  return changed;
}

/** Returns the settings by their names in the API. The audit log shows the values of the boolean ones. */
const describeSettings = (endpoint: Endpoint, credentials: EndpointCredentials): Record<string, unknown> => ({
  url: endpoint.url,
  ...Object.fromEntries(PLAIN_SETTINGS.map((name) => [name, endpoint[name]])),
  filter: endpoint.payload_filter,
  basic_auth: credentials.basicAuth,
  headers: credentials.headers,
  tls: credentials.tls?.id,
  oauth2: credentials.oauth2,
  enabled: endpoint.disabled_reason === null,
  paused: endpoint.paused_at !== null,
  ordered: endpoint.is_ordered === 1,
});

function applySettings(previous: Endpoint, changes: EndpointChanges, now: number): EndpointTransition {
  const { destination, enabled, paused, ordered, filter = previous.payload_filter } = changes;
  const givenSettings = PLAIN_SETTINGS.flatMap((name) => (changes[name] === undefined ? [] : [[name, changes[name]]]));
  let endpoint: Endpoint = { ...previous, ...Object.fromEntries(givenSettings), payload_filter: filter };
  const alerts: Alert[] = [];
  function applyTransition(transition: EndpointTransition): void {
    endpoint = transition.endpoint;
    alerts.push(...transition.alerts);
  }

  if (destination && destination.url !== previous.url) applyTransition(changeEndpointUrl(endpoint, destination.url));
  if (enabled === true && previous.disabled_reason !== null) endpoint = enableEndpoint(endpoint);
  if (enabled === false && previous.disabled_reason === null) applyTransition(disableEndpoint(endpoint, 'manual', now));
  if (paused === true) endpoint.paused_at ??= now;
  if (paused === false && previous.paused_at !== null) endpoint = { ...endpoint, paused_at: null, resumed_at: now };
  if (ordered === !previous.is_ordered) endpoint = { ...endpoint, is_ordered: ordered ? 1 : 0, ordering_cursor: '' };
  return { endpoint, alerts };
}

export async function deleteEndpoint(context: TransactionContext, merchantId: string, id: string): Promise<void> {
  await markEndpointDeleted(context, await lockMerchantEndpoint(context, merchantId, id));
  await recordAuditEntry(context, { merchantId, action: 'endpoint.deleted', targetId: id });
}

/** Removes the URLs and secrets of a locked endpoint. `skipNextDeliveries` then ends its deliveries. */
export async function markEndpointDeleted(
  { transaction, clock }: TransactionContext,
  endpoint: Endpoint,
): Promise<void> {
  await updateEndpoint(transaction, {
    ...endpoint,
    deleted_at: clock.now(),
    skip_cursor: '',
    url: '',
    description: '',
    payload_filter: null,
    encrypted_credentials: null,
    certificate_alert_at: null,
    previous_expires_at: null,
    last_failure: null,
  });
  await deletePreviousUrls(transaction, endpoint.id);
  await stopRecoveries(transaction, endpoint.id);
}
