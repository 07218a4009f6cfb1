import { hash, randomBytes } from 'node:crypto';
import { type AuditAction, type KeyScope, MERCHANT_KEY_SCOPES, OPERATOR_MERCHANT } from '../domain/enums.ts';
import { ConflictError, NotFoundError, requireFound } from '../domain/errors.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { deleteKeys, findKeyByHash, insertKey, type KeyKind } from '../store/keys.ts';
import { lockMerchant } from '../store/merchants.ts';
import { fromJson, type KeyRow, toJson } from '../store/tables.ts';
import { type AuditContext, recordAuditEntry } from './audit.ts';
import type { TransactionContext } from './context.ts';

export interface KeyOptions {
  scopes?: readonly KeyScope[];
  label?: string;
}

const AUDIT_SUBJECTS = { key: 'key', link: 'sign_in_link', opk: 'operator_key' } as const;

export const generateKey = (kind: 'operator' | 'merchant' | 'link'): string =>
  `ph_${kind}_${randomBytes(24).toString('hex')}`;

export const hashKey = (key: string): string => hash('sha256', key);

function getKeyKind({ merchant_id, expires_at }: Pick<KeyRow, 'merchant_id' | 'expires_at'>): KeyKind {
  if (merchant_id === OPERATOR_MERCHANT) return 'opk';
  return expires_at === null ? 'key' : 'link';
}

function auditKey(context: AuditContext, row: KeyRow, change: 'created' | 'revoked'): Promise<void> {
  const action: AuditAction = `${AUDIT_SUBJECTS[getKeyKind(row)]}.${change}`;
  const details = { label: row.label, scopes: fromJson(row.scopes) };
  return recordAuditEntry(context, { merchantId: row.merchant_id, action, targetId: row.id, details });
}

/** Stores a key or, with `expiresAt`, the token of a sign-in link. It writes no audit entry. */
export async function storeKey(
  { transaction, ids }: TransactionContext,
  merchantId: string,
  key: string,
  { scopes = MERCHANT_KEY_SCOPES, label, expiresAt }: KeyOptions & { expiresAt?: number } = {},
): Promise<KeyRow> {
  const owner = { merchant_id: merchantId, expires_at: expiresAt ?? null };
  const id = ids.generateId(getKeyKind(owner));
  const row: KeyRow = {
    ...owner,
    id,
    hash: hashKey(key),
    // Four characters would reveal too much of a short imported key.
    hint: key.slice(key.length < 24 ? -2 : -4),
    scopes: toJson([...new Set(scopes)]),
    label: label ?? null,
    created_at: getIdTimestamp(id),
  };
  await insertKey(transaction, row);
  return row;
}

/** Adding a key that the merchant has already changes nothing. */
export async function addMerchantKey(
  context: TransactionContext,
  merchantId: string,
  key: string,
  options: KeyOptions = {},
): Promise<{ row: KeyRow; isDuplicate: boolean }> {
  requireFound(await lockMerchant(context.transaction, merchantId), 'merchant');
  const existing = await findKeyByHash(context.transaction, hashKey(key));
  if (existing?.merchant_id === merchantId && existing.expires_at === null) {
    const storedScopes = new Set(fromJson(existing.scopes));
    if (storedScopes.symmetricDifference(new Set(options.scopes ?? storedScopes)).size === 0)
      return { row: existing, isDuplicate: true };
    throw new ConflictError('key_in_use', `api_key exists with other scopes. Revoke ${existing.id} first.`, 'scopes');
  }
  if (existing) throw new ConflictError('key_in_use', 'api_key is already in use by another owner.', 'api_key');

  const row = await storeKey(context, merchantId, key, options);
  await auditKey(context, row, 'created');
  return { row, isDuplicate: false };
}

export async function createOperatorKey(
  context: TransactionContext,
  options: Required<KeyOptions>,
): Promise<{ row: KeyRow; key: string }> {
  const key = generateKey('operator');
  const row = await storeKey(context, OPERATOR_MERCHANT, key, options);
  await auditKey(context, row, 'created');
  return { row, key };
}

/** Revokes the key or sign-in link `keyId` or, without it, all of the merchant's. */
export async function revokeKeys(context: AuditContext, merchantId: string, keyId?: string): Promise<void> {
  const revokedRows = await deleteKeys(context.transaction, merchantId, keyId);
  if (keyId !== undefined && revokedRows.length === 0) throw new NotFoundError('key');
  for (const row of revokedRows) await auditKey(context, row, 'revoked');
}

interface SignInLinkOptions extends KeyOptions {
  baseUrl: string;
  lifetimeMs: number;
  /** The console's view that the link opens. */
  view?: string;
}

/** The token is in the fragment, which a browser sends to no server and puts in no Referer. It writes no audit entry. */
export async function storeSignInLink(
  context: TransactionContext,
  merchantId: string,
  { baseUrl, lifetimeMs, view, ...options }: SignInLinkOptions,
): Promise<{ row: KeyRow; url: string }> {
  const token = generateKey('link');
  const row = await storeKey(context, merchantId, token, { ...options, expiresAt: context.clock.now() + lifetimeMs });
  return { row, url: `${baseUrl}/#/sign-in?token=${token}${view ? `&view=/${view}` : ''}` };
}

export async function createSignInLink(
  context: TransactionContext,
  merchantId: string,
  options: SignInLinkOptions,
): Promise<{ row: KeyRow; url: string }> {
  requireFound(await lockMerchant(context.transaction, merchantId), 'merchant');
  const link = await storeSignInLink(context, merchantId, options);
  await auditKey(context, link.row, 'created');
  return link;
}
