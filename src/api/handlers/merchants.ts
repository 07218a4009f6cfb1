import type { merchantRoutes } from '../../contract/merchants.ts';
import { OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { ConflictError, NotFoundError, requireFound } from '../../domain/errors.ts';
import type { TransactionContext } from '../../services/context.ts';
import { beginMerchantErasure } from '../../services/erasure.ts';
import { addMerchantKey, createSignInLink, generateKey, type KeyOptions, revokeKeys } from '../../services/keys.ts';
import { changeMerchant, createMerchant } from '../../services/merchants.ts';
import { type KeyKind, listKeys } from '../../store/keys.ts';
import { findMerchant, listMerchants } from '../../store/merchants.ts';
import type { PageRequest } from '../../store/pagination.ts';
import type { ApiDependencies, Handlers, RequestContext } from '../context.ts';
import { serializePage } from '../pagination.ts';
import { serializeKey, serializeMerchant, serializeSignInLink } from '../serializers/merchants.ts';

type MerchantRequest = RequestContext & { params: { id: string } };

/** The reserved merchant cannot be erased, and its keys are the operator keys, which have their own routes. */
function resolveMerchantId({ params, scope, setOwnerMerchant }: MerchantRequest): string {
  if (params.id === OPERATOR_MERCHANT || (scope !== null && scope !== params.id)) throw new NotFoundError('merchant');
  setOwnerMerchant(params.id);
  return params.id;
}

const getMerchant = async (request: MerchantRequest) =>
  requireFound(await findMerchant(request.context.database, resolveMerchantId(request)), 'merchant');

async function listMerchantKeys(request: MerchantRequest & { query: PageRequest }, kind: KeyKind) {
  const { database, clock } = request.context;
  const { id: merchantId } = await getMerchant(request);
  return listKeys(database, { merchantId, kind, now: clock.now() }, request.query);
}

export function createMerchantHandlers({
  settings,
  eraseMerchant,
}: ApiDependencies): Handlers<keyof typeof merchantRoutes> {
  async function addKey(
    context: TransactionContext,
    merchantId: string,
    { api_key: key = generateKey('merchant'), ...options }: KeyOptions & { api_key?: string },
  ) {
    if (settings.operatorKeys.includes(key))
      throw new ConflictError('key_in_use', 'api_key is the operator’s key.', 'api_key');
    return { ...(await addMerchantKey(context, merchantId, key, options)), key };
  }

  return {
    async 'POST /v1/merchants'({ context, body, setOwnerMerchant }) {
      const merchant = await createMerchant(context, body.name, body.id);
      const { key } = await addKey(context, merchant.id, { api_key: body.api_key });
      setOwnerMerchant(merchant.id);
      return { ...serializeMerchant(merchant), api_key: key };
    },

    'GET /v1/merchants': async ({ context, query }) =>
      serializePage(await listMerchants(context.database, query), serializeMerchant),

    'GET /v1/merchants/{id}': async (request) => serializeMerchant(await getMerchant(request)),

    'PATCH /v1/merchants/{id}': async (request) =>
      serializeMerchant(await changeMerchant(request.context, resolveMerchantId(request), request.body)),

    async 'DELETE /v1/merchants/{id}'(request) {
      const merchantId = resolveMerchantId(request);
      await beginMerchantErasure(request.context, merchantId);
      request.context.transaction.afterCommit(() => eraseMerchant(merchantId));
    },

    async 'POST /v1/merchants/{id}/keys'(request) {
      const { row, isDuplicate, key } = await addKey(request.context, resolveMerchantId(request), request.body);
      if (isDuplicate) request.markUnchanged();
      return { ...serializeKey(row), api_key: key };
    },

    'GET /v1/merchants/{id}/keys': async (request) =>
      serializePage(await listMerchantKeys(request, 'key'), serializeKey),

    async 'DELETE /v1/merchants/{id}/keys/{key_id}'(request) {
      await revokeKeys(request.context, resolveMerchantId(request), request.params.key_id);
    },

    async 'POST /v1/merchants/{id}/sign_in_links'(request) {
      const baseUrl = settings.publicUrl ?? request.getOrigin();
      const { expires_in_seconds, ...options } = request.body;
      const linkOptions = { ...options, baseUrl, lifetimeMs: expires_in_seconds * 1000 };
      const { row, url } = await createSignInLink(request.context, resolveMerchantId(request), linkOptions);
      return { ...serializeSignInLink(row), url };
    },

    'GET /v1/merchants/{id}/sign_in_links': async (request) =>
      serializePage(await listMerchantKeys(request, 'link'), serializeSignInLink),

    async 'DELETE /v1/merchants/{id}/sign_in_links/{link_id}'(request) {
      const linkId = request.params.link_id;
      const merchantId = resolveMerchantId(request);
      if (!linkId.startsWith('link_')) throw new NotFoundError('key');
      await revokeKeys(request.context, merchantId, linkId);
    },
  };
}
