// Shows whether a receiver accepts forged requests. It sends only `webhook.test`, and stores no event or attempt.
import { buildTestEventData } from '../domain/built-in-event-types.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import { SECURITY_CHECK_NAMES, type SecurityCheckName, TEST_EVENT_TYPE } from '../domain/enums.ts';
import { ConflictError } from '../domain/errors.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { isSuspended } from '../domain/pause.ts';
import type { AttemptOutcome } from '../domain/retry-policy.ts';
import { buildBody, buildHeaders } from '../signing/request.ts';
import { generateSecret, type SignOptions } from '../signing/sign.ts';
import { readPauseState } from '../store/pause.ts';
import {
  findSecurityCheck,
  insertSecurityCheck,
  listSecurityChecks,
  updateSecurityCheck,
} from '../store/security-checks.ts';
import { fromJson, type SecurityCheckRow, toJson } from '../store/tables.ts';
import { recordAuditEntry } from './audit.ts';
import type { ServiceContext, TransactionContext } from './context.ts';
import { buildEndpointRequest, decryptCredentials, type EndpointRequest } from './endpoint-credentials.ts';
import { runWithEndpointSlot } from './endpoint-slot.ts';
import { lockMerchantEndpoint } from './endpoints.ts';

export interface CheckSender {
  send(request: EndpointRequest): Promise<{ outcome: AttemptOutcome }>;
  userAgent: string;
}

/** After this time without a free slot, the remaining requests count as having no response. */
const MAX_DURATION_MS = 5 * 60_000;
const STALE_AGE_SECONDS = 24 * 3600;

/** Returns the endpoint's running check if it has one. */
export async function startSecurityCheck(
  context: TransactionContext,
  merchantId: string,
  endpointId: string,
): Promise<SecurityCheckRow> {
  const { transaction, ids } = context;
  const endpoint = await lockMerchantEndpoint(context, merchantId, endpointId);
  if (isSuspended({ ...endpoint, ordering_cursor: null }, await readPauseState(transaction))) {
    throw new ConflictError('paused', 'Sending to this endpoint is paused. Run the check after it is resumed.');
  }
  const [latest] = (await listSecurityChecks(transaction, endpoint, { limit: 1 })).rows;
  if (latest?.status === 'running') return latest;

  const id = ids.generateId('chk');
  const check: SecurityCheckRow = {
    id,
    merchant_id: merchantId,
    endpoint_id: endpointId,
    status: 'running',
    response_codes: toJson([]),
    created_at: getIdTimestamp(id),
  };
  await insertSecurityCheck(transaction, check);
  await recordAuditEntry(context, { merchantId, action: 'endpoint.security_check_started', targetId: endpointId });
  return check;
}

/** Each request is another event, so that a receiver cannot pass or fail by recognising a duplicate. */
function buildCheckRequest(
  context: ServiceContext,
  endpoint: Endpoint,
  name: SecurityCheckName,
  userAgent: string,
): EndpointRequest {
  const { ids, settings } = context;
  const credentials = decryptCredentials(context, endpoint);
  const eventId = `evt_${ids.generateSortKey()}`;
  const buildTestBody = (extraData = {}) =>
    buildBody({
      id: eventId,
      type: TEST_EVENT_TYPE,
      occurredAt: getIdTimestamp(eventId),
      data: JSON.stringify({ ...buildTestEventData(settings.brand.name), ...extraData }),
    });
  const body = buildTestBody();
  const forgeries: Partial<Record<SecurityCheckName, Partial<SignOptions>>> = {
    invalid_signature: { secret: generateSecret(), previousSecret: undefined },
    stale_timestamp: { timestamp: Math.floor(getIdTimestamp(eventId) / 1000) - STALE_AGE_SECONDS },
  };
  const { secret, previousSecret } = credentials;
  const signed = buildHeaders({
    deliveryId: ids.generateId('dlv'),
    eventId,
    number: 1,
    body,
    secret,
    previousSecret,
    userAgent,
    ...forgeries[name],
  });
  const headers =
    name === 'missing_signature'
      ? Object.fromEntries(Object.entries(signed).filter(([header]) => !/signature$/i.test(header)))
      : signed;
  return buildEndpointRequest(endpoint, credentials, {
    headers,
    body: name === 'tampered_body' ? buildTestBody({ tampered: true }) : body,
  });
}

/** Sends the next request of a running check, within the endpoint's limits. Returns whether a further one can follow. */
export async function advanceSecurityCheck(
  context: ServiceContext,
  sender: CheckSender,
  { id, endpoint_id, created_at }: SecurityCheckRow,
): Promise<boolean> {
  const { database, clock } = context;

  async function addResults(getCodes: (name: SecurityCheckName) => Promise<(number | null)[]>): Promise<boolean> {
    const check = await findSecurityCheck(database, null, id);
    if (check?.status !== 'running') return false;
    const previousCodes = fromJson(check.response_codes);
    const codes = [
      ...previousCodes,
      ...(await getCodes(SECURITY_CHECK_NAMES[previousCodes.length] as SecurityCheckName)),
    ].slice(0, SECURITY_CHECK_NAMES.length);
    const status = codes.length < SECURITY_CHECK_NAMES.length ? 'running' : 'completed';
    await database.runTransaction((transaction) =>
      updateSecurityCheck(transaction, check, { status, response_codes: toJson(codes) }),
    );
    return status === 'running';
  }

  if (clock.now() - created_at > MAX_DURATION_MS) return addResults(async () => SECURITY_CHECK_NAMES.map(() => null));
  // The slot also keeps two processes from sending the same request.
  const hasMore = await runWithEndpointSlot(context, endpoint_id, (endpoint) =>
    addResults(async (name) => {
      const { outcome } = await sender.send(buildCheckRequest(context, endpoint, name, sender.userAgent));
      return [outcome.kind === 'response' ? outcome.status : null];
    }),
  );
  return hasMore === true;
}
