import type { Queryable, Transaction } from './database.ts';
import type { MetaName } from './tables.ts';

const selectValue = ({ kysely }: Queryable, name: MetaName) =>
  kysely.selectFrom('meta').select('value').where('name', '=', name);

export async function findMetaValue(queryable: Queryable, name: MetaName): Promise<string | undefined> {
  return (await selectValue(queryable, name).executeTakeFirst())?.value;
}

/** Reads a value, and keeps other transactions from changing it until this one ends. */
export async function lockMetaValue(transaction: Transaction, name: MetaName): Promise<string | undefined> {
  const query = selectValue(transaction, name).$if(transaction.isPostgres, (select) => select.forShare());
  return (await query.executeTakeFirst())?.value;
}

export async function setMetaValue({ kysely }: Transaction, name: MetaName, value: string): Promise<void> {
  await kysely
    .insertInto('meta')
    .values({ name, value })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
    .execute();
}

/** Returns false, and changes nothing, unless the stored value is `expected`. */
export async function replaceMetaValue(
  { kysely }: Transaction,
  name: MetaName,
  expected: string,
  value: string,
): Promise<boolean> {
  const update = kysely.updateTable('meta').set({ value }).where('name', '=', name).where('value', '=', expected);
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}
