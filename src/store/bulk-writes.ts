// Writes of many rows. Each column is one array parameter, so a statement's text does not depend on the row count.

import { type Expression, type RawBuilder, sql } from 'kysely';
import type { Queryable, Transaction } from './database.ts';
import { executePrepared } from './prepared.ts';
import type { Tables } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

export type Write = RawBuilder<unknown>;

interface InsertOptions {
  onConflict?: RawBuilder<unknown>;
  /** Further columns, which have one SQL expression for all rows. */
  computedColumns?: Record<string, Expression<unknown>>;
}

const formatColumns = (columns: string[]) => sql.raw(columns.map((column) => `"${column}"`).join(', '));

/** Returns the write that inserts `rows`, which all have the same columns, or none if there is no row. */
export function buildInsert<Table extends keyof Tables, Row extends Partial<Record<keyof Tables[Table], unknown>>>(
  { isPostgres }: Queryable,
  table: Table,
  rows: Row[],
  { onConflict = sql``, computedColumns = {} }: InsertOptions = {},
): Write[] {
  if (!rows[0]) return [];
  const columns = Object.keys(rows[0]).sort();
  const arrays = columns.map((column) => {
    const values = rows.map((row) => row[column as keyof Row]);
    // `coalesce` gives the parameter the array type of its column.
    return isPostgres ? sql`coalesce(${values}, ${sql.raw(`array[(null::${table})."${column}"]`)})` : sql.val(values);
  });
  const computedValues = Object.values(computedColumns);
  const source = isPostgres
    ? sql`select ${sql.join([sql`*`, ...computedValues])} from unnest(${sql.join(arrays)})`
    : sql`values (${sql.join([...arrays, ...computedValues])})`;
  const allColumns = formatColumns([...columns, ...Object.keys(computedColumns)]);
  return [sql`insert into ${sql.table(table)} (${allColumns}) ${source} ${onConflict}`];
}

/** Returns the write that deletes the rows whose `column` is one of `ids`, or none if there is no id. */
export const buildDelete = (queryable: Queryable, table: keyof Tables, column: string, ids: string[]): Write[] =>
  ids.length === 0 ? [] : [sql`delete from ${sql.table(table)} where ${buildMembershipFilter(queryable, column, ids)}`];

/** Returns the options of an insert that overwrites `columns`. An upsert is a multi-row update in both dialects. */
export const overwriteOnConflict = <Table extends keyof Tables>(
  keyColumn: keyof Tables[Table] & string,
  columns: (keyof Tables[Table] & string)[],
): InsertOptions => ({
  onConflict: sql.raw(
    `on conflict (${keyColumn}) do update set ${columns.map((column) => `${column} = excluded.${column}`).join(', ')}`,
  ),
});

/** Executes writes that do not depend on one another or change a row twice. On PostgreSQL they are one statement. */
export async function executeWrites(transaction: Transaction, writes: Write[]): Promise<void> {
  if (transaction.isPostgres && writes.length > 1) {
    const clauses = writes.map((write, index) => sql`${sql.raw(`write${index}`)} as (${write})`);
    await executePrepared(transaction, sql`with ${sql.join(clauses)} select`);
  } else {
    for (const write of writes) await executePrepared(transaction, write);
  }
}
