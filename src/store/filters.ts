import { type Expression, type SqlBool, sql } from 'kysely';

/** The merchant whose rows a query may read. Null is the operator, who reads across all merchants. */
export type Scope = string | null;

/**
 * Returns an equality condition on each column that has a value, of which only `indexedColumns` may use an index. Left
 * to choose, either database sometimes takes an index that fits the order and reads a merchant's whole history.
 */
export function buildEqualityFilter<Column extends string>(
  values: Record<Column, string | null | undefined>,
  indexedColumns: NoInfer<Column>[],
): Expression<SqlBool> {
  const conditions = (Object.keys(values) as Column[])
    .filter((column) => values[column] != null)
    .map((column) => {
      const equality = sql`${sql.ref(column)} = ${values[column]}`;
      // PostgreSQL expects half of the rows to pass a `case`. If it expected few, it would read them all and sort.
      return indexedColumns.includes(column) ? equality : sql`case when ${equality} then true else false end`;
    });
  return conditions.length > 0 ? sql`${sql.join(conditions, sql` and `)}` : sql`true`;
}

export const buildScopeFilter = (scope: Scope): Expression<SqlBool> => buildEqualityFilter({ merchant_id: scope }, []);

export const COUNT_ALL = sql<number>`count(*)`.as('count');
