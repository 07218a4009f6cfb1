import { DEMO_MERCHANT } from '../domain/enums.ts';
import { ConflictError, requireFound } from '../domain/errors.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { findKeyByHash } from '../store/keys.ts';
import { insertMerchant, lockMerchant, updateMerchant } from '../store/merchants.ts';
import type { MerchantRow } from '../store/tables.ts';
import { recordAuditEntry } from './audit.ts';
import { runInTransaction, type ServiceContext, type TransactionContext } from './context.ts';
import { hashKey, storeKey, storeSignInLink } from './keys.ts';

const DEMO_LINK_LIFETIME_MS = 12 * 3600_000;

/** Returns undefined if `id` is taken. */
function storeMerchant(
  { transaction, ids }: TransactionContext,
  id: string,
  name: string,
): Promise<MerchantRow | undefined> {
  const sortKey = ids.generateSortKey();
  return insertMerchant(transaction, {
    id,
    sort_key: sortKey,
    name,
    notification_email: null,
    language: 'en',
    erased_at: null,
    created_at: getIdTimestamp(sortKey),
  });
}

export async function createMerchant(
  context: TransactionContext,
  name: string,
  id = context.ids.generateId('mer'),
): Promise<MerchantRow> {
  const merchant = await storeMerchant(context, id, name);
  if (!merchant) throw new ConflictError('merchant_exists', `id: merchant "${id}" exists already.`, 'id');
  await recordAuditEntry(context, { merchantId: id, action: 'merchant.created', targetId: id });
  return merchant;
}

const MERCHANT_SETTINGS = ['name', 'notification_email', 'language'] as const;

export async function changeMerchant(
  context: TransactionContext,
  id: string,
  changes: Partial<Pick<MerchantRow, (typeof MERCHANT_SETTINGS)[number]>>,
): Promise<MerchantRow> {
  const previous = requireFound(await lockMerchant(context.transaction, id), 'merchant');
  const merchant = { ...previous, ...changes };
  const fields = MERCHANT_SETTINGS.filter((name) => merchant[name] !== previous[name]);
  if (fields.length === 0) return previous;
  await updateMerchant(context.transaction, id, changes);
  await recordAuditEntry(context, { merchantId: id, action: 'merchant.updated', targetId: id, fields });
  return merchant;
}

/** Creates the demo merchant with `key` unless it exists, and a new sign-in link for it. */
export const seedDemoMerchant = (
  serviceContext: ServiceContext,
  baseUrl: string,
  key: string,
): Promise<{ signInUrl: string; isKeyValid: boolean }> =>
  runInTransaction(serviceContext, async (context) => {
    if (await storeMerchant(context, DEMO_MERCHANT, 'Demo shop')) await storeKey(context, DEMO_MERCHANT, key);
    const { url } = await storeSignInLink(context, DEMO_MERCHANT, { baseUrl, lifetimeMs: DEMO_LINK_LIFETIME_MS });
    return { signInUrl: url, isKeyValid: (await findKeyByHash(context.transaction, hashKey(key))) !== undefined };
  });
