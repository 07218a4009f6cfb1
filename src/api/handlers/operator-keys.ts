import type { operatorKeyRoutes } from '../../contract/operator-keys.ts';
import { OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { createOperatorKey, revokeKeys } from '../../services/keys.ts';
import { listKeys } from '../../store/keys.ts';
import type { Authorizer } from '../auth.ts';
import type { Handlers } from '../context.ts';
import { serializePage } from '../pagination.ts';
import { serializeOperatorKey } from '../serializers/merchants.ts';

export const createOperatorKeyHandlers = (authorizer: Authorizer): Handlers<keyof typeof operatorKeyRoutes> => ({
  async 'POST /v1/operator_keys'({ context, body, setOwnerMerchant }) {
    const { row, key } = await createOperatorKey(context, { label: body.name, scopes: body.scopes });
    setOwnerMerchant(OPERATOR_MERCHANT);
    return { ...serializeOperatorKey(row), api_key: key };
  },

  async 'GET /v1/operator_keys'({ context: { database, clock }, query }) {
    const owner = { merchantId: OPERATOR_MERCHANT, kind: 'opk', now: clock.now() } as const;
    return serializePage(await listKeys(database, owner, query), serializeOperatorKey);
  },

  async 'DELETE /v1/operator_keys/{id}'({ context, params }) {
    await revokeKeys(context, OPERATOR_MERCHANT, params.id);
    context.transaction.afterCommit(authorizer.clearCache);
  },
});
