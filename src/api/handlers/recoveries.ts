import type { recoveryRoutes } from '../../contract/recoveries.ts';
import { NotFoundError, requireFound } from '../../domain/errors.ts';
import { cancelRecovery, planRecovery, type RecoveryRequest, startRecovery } from '../../services/recovery.ts';
import type { Queryable } from '../../store/database.ts';
import { findEndpoint } from '../../store/endpoints.ts';
import type { Scope } from '../../store/filters.ts';
import { findMerchant } from '../../store/merchants.ts';
import { findRecovery, listRecoveries } from '../../store/recoveries.ts';
import type { Handlers } from '../context.ts';
import { serializePage } from '../pagination.ts';
import { serializeRecovery } from '../serializers/recoveries.ts';
import { formatTime } from '../serializers/time.ts';

/** Narrows `scope` to the merchant and the endpoint that a request names. */
async function resolveOwner(
  queryable: Queryable,
  scope: Scope,
  { merchant_id: merchantId, endpoint_id: endpointId }: { merchant_id?: string; endpoint_id?: string },
): Promise<Pick<RecoveryRequest, 'merchant_id' | 'endpoint_id'>> {
  if (merchantId && ((scope ?? merchantId) !== merchantId || !(await findMerchant(queryable, merchantId)))) {
    throw new NotFoundError('merchant', { param: 'merchant_id', id: merchantId });
  }
  if (!endpointId) return { merchant_id: merchantId ?? scope, endpoint_id: null };
  const endpoint = await findEndpoint(queryable, merchantId ?? scope, endpointId);
  if (!endpoint) throw new NotFoundError('endpoint', { param: 'endpoint_id', id: endpointId });
  return { merchant_id: endpoint.merchant_id, endpoint_id: endpointId };
}

export const recoveryHandlers: Handlers<keyof typeof recoveryRoutes> = {
  'POST /v1/webhook_endpoints/{id}/recover': async ({ context, scope, params, body }) =>
    serializeRecovery(await startRecovery(context, { ...body, merchant_id: scope, endpoint_id: params.id })),

  async 'POST /v1/recoveries'({ context, scope, body, markUnchanged }) {
    const request = { since: body.since, until: body.until, ...(await resolveOwner(context.transaction, scope, body)) };
    if (!body.dry_run) return serializeRecovery(await startRecovery(context, request));
    const { total, excluded, oldestCreatedAt } = (await planRecovery(context, request)).counts;
    markUnchanged();
    return { total, excluded, oldest_created_at: formatTime(oldestCreatedAt) };
  },

  'GET /v1/recoveries': async ({ context, scope, query }) =>
    serializePage(await listRecoveries(context.database, scope, query), serializeRecovery),

  'GET /v1/recoveries/{id}': async ({ context, scope, params }) =>
    serializeRecovery(requireFound(await findRecovery(context.database, scope, params.id), 'recovery')),

  'POST /v1/recoveries/{id}/cancel': async ({ context, scope, params }) =>
    serializeRecovery(await cancelRecovery(context, scope, params.id)),
};
