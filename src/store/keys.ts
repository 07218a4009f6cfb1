import type { Queryable, Transaction } from './database.ts';
import { fetchPage, type Page, type PageRequest } from './pagination.ts';
import type { KeyRow } from './tables.ts';

export const findKeyByHash = ({ kysely }: Queryable, hash: string): Promise<KeyRow | undefined> =>
  kysely.selectFrom('api_keys').selectAll().where('hash', '=', hash).executeTakeFirst();

export async function insertKey({ kysely }: Transaction, key: KeyRow): Promise<void> {
  await kysely.insertInto('api_keys').values(key).execute();
}

/** The prefix of the id of a merchant's key, of a sign-in link and of an operator key. */
export type KeyKind = 'key' | 'link' | 'opk';

/** Leaves out the sign-in links that have expired at `now`. */
export function listKeys(
  { kysely }: Queryable,
  { merchantId, kind, now }: { merchantId: string; kind: KeyKind; now: number },
  pageRequest: PageRequest,
): Promise<Page<KeyRow>> {
  const keys = kysely.selectFrom('api_keys').selectAll().where('merchant_id', '=', merchantId);
  const query = kind === 'link' ? keys.where('expires_at', '>', now) : keys.where('expires_at', 'is', null);
  return fetchPage(query, { column: 'id', prefix: `${kind}_` }, pageRequest);
}

/** Deletes the key or sign-in link `id` or, without it, all of the merchant's. Returns the deleted rows. */
export function deleteKeys({ kysely }: Transaction, merchantId: string, id?: string): Promise<KeyRow[]> {
  return kysely
    .deleteFrom('api_keys')
    .where('merchant_id', '=', merchantId)
    .$if(id !== undefined, (deletion) => deletion.where('id', '=', id as string))
    .returningAll()
    .execute();
}
