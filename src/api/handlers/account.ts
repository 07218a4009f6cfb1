import type { accountRoutes } from '../../contract/account.ts';
import { listAuditEntries } from '../../store/audit.ts';
import { findMerchant } from '../../store/merchants.ts';
import { readPauseState } from '../../store/pause.ts';
import type { ApiDependencies, Handlers, RequestContext } from '../context.ts';
import { serializePage, serializeSlice } from '../pagination.ts';
import { serializeAuditEntry, serializeMerchant } from '../serializers/merchants.ts';
import { formatTime } from '../serializers/time.ts';

const findScopeMerchant = async ({ context, scope }: RequestContext) =>
  scope === null ? undefined : findMerchant(context.database, scope);

export const createAccountHandlers = ({ settings }: ApiDependencies): Handlers<keyof typeof accountRoutes> => ({
  async 'GET /v1/me'(request) {
    const { role, keyScopes, isRoot, expiresAt } = request.principal;
    const { mode, temporalUiUrl, temporal } = settings;
    const merchant = await findScopeMerchant(request);
    return {
      role,
      merchant: merchant ? serializeMerchant(merchant) : null,
      scopes: [...keyScopes],
      manages_operator_keys: isRoot,
      mode,
      paused: (await readPauseState(request.context.database)).pausedAt !== null,
      expires_at: formatTime(expiresAt),
      workflows_url:
        role === 'operator' && temporalUiUrl ? `${temporalUiUrl}/namespaces/${temporal.namespace}/workflows` : null,
    };
  },

  'GET /v1/egress_ips': async ({ query }) => serializeSlice(settings.egressIps, query),

  async 'GET /v1/audit_log'(request) {
    // The log outlives an erasure, and a new merchant with the same id must not read the erased one's entries.
    const since = request.principal.role === 'merchant' ? (await findScopeMerchant(request))?.created_at : undefined;
    const page = await listAuditEntries(request.context.database, request.scope, { ...request.query, since });
    return serializePage(page, (entry) => serializeAuditEntry(entry, request.principal.role === 'operator'));
  },
});
