import { sql } from 'kysely';
import type { Transaction } from './database.ts';

const ENCRYPTED_COLUMNS = [
  ['endpoints', 'encrypted_credentials'],
  ['idempotency_keys', 'encrypted_response'],
] as const;
const PAGE_SIZE = 500;

/** Replaces every encrypted value by what `convert` returns for it, and returns their count. */
export async function convertEncryptedValues(
  { kysely }: Transaction,
  convert: (rowId: string, value: Buffer) => Buffer,
): Promise<number> {
  let valueCount = 0;
  for (const [tableName, columnName] of ENCRYPTED_COLUMNS) {
    const [table, column] = [sql.table(tableName), sql.ref(columnName)];
    for (let afterId: string | undefined = ''; afterId !== undefined;) {
      const { rows }: { rows: { id: string; value: Buffer }[] } = await sql<{ id: string; value: Buffer }>`
        select id, ${column} as value from ${table}
        where id > ${afterId} and ${column} is not null order by id limit ${PAGE_SIZE}`.execute(kysely);
      for (const { id, value } of rows) {
        await sql`update ${table} set ${column} = ${convert(id, value)} where id = ${id}`.execute(kysely);
      }
      valueCount += rows.length;
      afterId = rows.at(-1)?.id;
    }
  }
  return valueCount;
}
