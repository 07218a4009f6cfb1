import { type Expression, type SqlBool, sql } from 'kysely';
import { OPERATOR_MERCHANT } from '../domain/enums.ts';
import type { Queryable, Transaction } from './database.ts';
import { fetchPage, type Page, type PageRequest } from './pagination.ts';
import type { MerchantRow } from './tables.ts';

const selectMerchants = ({ kysely }: Queryable) =>
  kysely.selectFrom('merchants').selectAll().where('erased_at', 'is', null);

/** Returns undefined if the id is taken. */
export const insertMerchant = ({ kysely }: Transaction, merchant: MerchantRow): Promise<MerchantRow | undefined> =>
  kysely
    .insertInto('merchants')
    .values(merchant)
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();

export async function updateMerchant(
  { kysely }: Transaction,
  id: string,
  changes: Partial<MerchantRow>,
): Promise<void> {
  await kysely.updateTable('merchants').set(changes).where('id', '=', id).execute();
}

export const findMerchant = (queryable: Queryable, id: string): Promise<MerchantRow | undefined> =>
  selectMerchants(queryable).where('id', '=', id).executeTakeFirst();

/** Blocks an erasure, and other changes to what the merchant owns, until the transaction ends. */
export const lockMerchant = (transaction: Transaction, id: string): Promise<MerchantRow | undefined> =>
  selectMerchants(transaction)
    .where('id', '=', id)
    .$if(transaction.isPostgres, (select) => select.forNoKeyUpdate())
    .executeTakeFirst();

/** Also waits for publish transactions in flight, and finds a merchant whose erasure has begun. */
export const lockMerchantExclusively = (
  { kysely, isPostgres }: Transaction,
  id: string,
): Promise<MerchantRow | undefined> =>
  kysely
    .selectFrom('merchants')
    .selectAll()
    .where('id', '=', id)
    .$if(isPostgres, (select) => select.forUpdate())
    .executeTakeFirst();

/** Returns a condition that `column` contains `text` in any letter case. In both databases `lower` may be ASCII only. */
function buildSubstringFilter(
  { isPostgres }: Queryable,
  column: Expression<string>,
  text: string,
): Expression<SqlBool> {
  const pattern = Array.from(text, (character) => {
    const variants = [character.toLowerCase(), character.toUpperCase()].filter((variant) => [...variant].length === 1);
    // The same class is valid in a regular expression and in a glob, except for these two characters.
    if (character === '^' || character === '\\') return isPostgres ? `\\${character}` : character;
    return `[${[...new Set([character, ...variants])].join('')}]`;
  }).join('');
  return isPostgres ? sql`${column} ~ ${pattern}` : sql`${column} glob ${`*${pattern}*`}`;
}

export function listMerchants(
  queryable: Queryable,
  { search, ...pageRequest }: PageRequest & { search?: string },
): Promise<Page<MerchantRow>> {
  const query = selectMerchants(queryable)
    .where('id', '!=', OPERATOR_MERCHANT)
    .$if(Boolean(search), (select) =>
      select.where(buildSubstringFilter(queryable, sql`(name || ' ' || id)`, search as string)),
    );
  return fetchPage(query, { column: 'sort_key' }, pageRequest);
}

/** Clears the merchant's name, its address and its audit entries' free text, and deletes its keys and its other small records. */
export async function markMerchantErased({ kysely }: Transaction, id: string, now: number): Promise<void> {
  await kysely
    .updateTable('merchants')
    .set({ erased_at: now, name: '', notification_email: null })
    .where('id', '=', id)
    .execute();
  await kysely
    .updateTable('audit_log')
    .set({ actor_label: null, details: null })
    .where('merchant_id', '=', id)
    .execute();
  for (const table of [
    'api_keys',
    'idempotency_keys',
    'recoveries',
    'feed_expiries',
    'emails',
    'security_checks',
  ] as const) {
    await kysely.deleteFrom(table).where('merchant_id', '=', id).execute();
  }
}

export async function findMerchantIdsBeingErased({ kysely }: Queryable): Promise<string[]> {
  const rows = await kysely.selectFrom('merchants').select('id').where('erased_at', 'is not', null).execute();
  return rows.map(({ id }) => id);
}

export async function deleteMerchant({ kysely }: Transaction, id: string): Promise<void> {
  await kysely.deleteFrom('merchants').where('id', '=', id).execute();
}
