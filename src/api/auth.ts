import type { Request } from 'express';
import { LRUCache } from 'lru-cache';
import type { Route } from '../contract/route.ts';
import { KEY_SCOPES, type KeyScope, OPERATOR_MERCHANT } from '../domain/enums.ts';
import { NotFoundError } from '../domain/errors.ts';
import type { ServiceContext } from '../services/context.ts';
import { hashKey } from '../services/keys.ts';
import type { Scope } from '../store/filters.ts';
import { findKeyByHash } from '../store/keys.ts';
import { findMerchant } from '../store/merchants.ts';
import { fromJson, type KeyRow, type MerchantRow } from '../store/tables.ts';
import { ApiError } from './api-error.ts';

export interface Principal {
  role: 'operator' | 'merchant';
  /** How the audit log names the key. */
  actor: string;
  scope: Scope;
  keyScopes: readonly KeyScope[];
  /** Whether the key is one of `PAYHOOK_OPERATOR_KEY`. */
  isRoot: boolean;
  /** Set for the token of a sign-in link. */
  expiresAt: number | null;
}

type Requirement = Pick<Route, 'access' | 'scope'>;

export interface Authorizer {
  authorize(request: Request, requirement: Requirement): Promise<Principal>;
  /** Makes this process see a revocation at once. */
  clearCache(): void;
}

interface Lookups {
  findKey(hash: string): Promise<KeyRow | undefined>;
  findMerchant(id: string): Promise<MerchantRow | undefined>;
}

const MERCHANT_HEADER = 'Payhook-Merchant';
/** A publish costs no query for its key or merchant, so another process sees a revocation after at most this time. */
const PUBLISH_CACHE_MS = 1000;

function toPrincipal({ id, merchant_id, scopes, expires_at }: KeyRow): Principal {
  const owner =
    merchant_id === OPERATOR_MERCHANT
      ? ({ role: 'operator', scope: null } as const)
      : ({ role: 'merchant', scope: merchant_id } as const);
  return { ...owner, actor: id, keyScopes: fromJson(scopes), isRoot: false, expiresAt: expires_at };
}

function assertPermitted({ role, keyScopes, isRoot }: Principal, { access, scope }: Requirement): void {
  if ((access === 'operator' || access === 'root') && role !== 'operator') {
    throw new ApiError(403, 'forbidden', 'This route requires the operator’s key.');
  }
  if (access === 'root' && !isRoot) {
    throw new ApiError(403, 'insufficient_scope', 'Only PAYHOOK_OPERATOR_KEY can manage operator keys.');
  }
  if (!keyScopes.includes(scope)) {
    throw new ApiError(
      403,
      'insufficient_scope',
      `This route requires the scope ${scope}. The key has ${keyScopes.join(', ')}.`,
    );
  }
}

export function createAuthorizer({ database, clock }: ServiceContext, rootKeys: string[]): Authorizer {
  // Keys are compared by their hashes, so the duration of a comparison reveals nothing about them.
  const rootHashes = new Set(rootKeys.map(hashKey));
  const createPublishCache = <Row extends object>(fetchMethod: (key: string) => Promise<Row | undefined>) =>
    new LRUCache<string, Row>({
      max: 1000,
      ttl: PUBLISH_CACHE_MS,
      ttlResolution: 0,
      perf: clock,
      // A request that is in flight at `clearCache` still gets its result.
      ignoreFetchAbort: true,
      fetchMethod,
    });
  const directLookups: Lookups = {
    findKey: (hash) => findKeyByHash(database, hash),
    findMerchant: (id) => findMerchant(database, id),
  };
  const publishKeys = createPublishCache(directLookups.findKey);
  // The publish itself rejects a merchant that has been erased meanwhile.
  const publishMerchants = createPublishCache(directLookups.findMerchant);
  const cachedLookups: Lookups = {
    findKey: (hash) => publishKeys.fetch(hash),
    findMerchant: (id) => publishMerchants.fetch(id),
  };

  async function authenticate(request: Request, lookups: Lookups): Promise<Principal> {
    const key = /^Bearer +(\S+)$/i.exec(request.get('Authorization') ?? '')?.[1];
    if (!key) throw new ApiError(401, 'unauthorized', 'Send a key, as "Authorization: Bearer <key>".', 'Authorization');
    const hash = hashKey(key);
    if (rootHashes.has(hash)) {
      const actor = `operator:${hash.slice(0, 8)}`;
      return { role: 'operator', actor, scope: null, keyScopes: KEY_SCOPES, isRoot: true, expiresAt: null };
    }
    const row = await lookups.findKey(hash);
    if (!row || (row.expires_at !== null && row.expires_at <= clock.now())) {
      throw new ApiError(401, 'unauthorized', 'The key is unknown, revoked or expired.', 'Authorization');
    }
    return toPrincipal(row);
  }

  async function authorize(request: Request, requirement: Requirement): Promise<Principal> {
    const lookups = requirement.scope === 'publish' ? cachedLookups : directLookups;
    const principal = await authenticate(request, lookups);
    assertPermitted(principal, requirement);

    const isOperator = principal.role === 'operator';
    const targetMerchantId = request.get(MERCHANT_HEADER);
    // An empty header is rejected too: a gateway whose variable was unset must not read across all merchants.
    if (targetMerchantId !== undefined) {
      const isAccessible = isOperator
        ? await lookups.findMerchant(targetMerchantId)
        : targetMerchantId === principal.scope;
      if (!isAccessible) throw new NotFoundError('merchant', { param: MERCHANT_HEADER, id: targetMerchantId });
      return { ...principal, scope: targetMerchantId };
    }
    if (requirement.access === 'merchant' && isOperator) {
      const message = `With the operator’s key, name the merchant in the ${MERCHANT_HEADER} header.`;
      throw new ApiError(400, 'merchant_required', message, MERCHANT_HEADER);
    }
    return principal;
  }

  return { authorize, clearCache: () => publishKeys.clear() };
}

/** A stored response may hold a secret, so a sign-in link shares its Idempotency-Keys with no other key. */
export function getIdempotencyOwner({ role, actor, scope, expiresAt }: Principal): string {
  if (role === 'operator') return 'operator';
  return expiresAt === null ? `merchant ${scope}` : actor;
}
