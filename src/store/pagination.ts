import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { encodeSortKey, getSortKey } from '../domain/ids.ts';
import { buildEqualityFilter } from './filters.ts';
import type { Tables } from './tables.ts';

export interface PageRequest {
  limit: number;
  cursor?: string;
  since?: number;
  until?: number;
}

export interface Page<Row> {
  rows: Row[];
  nextCursor: string | null;
  /** Returns the cursor that continues after `rows[index]`, for a caller that ends the page there. */
  getCursorAfter(index: number): string;
}

export interface Ordering<Row> {
  /** The column that holds the sort key, after `prefix`. */
  column: keyof Row & string;
  prefix?: string;
  /** The filters match only a few rows, which are then sorted instead of read in index order. */
  isSelective?: boolean;
}

/**
 * Adds `buildEqualityFilter` to a query that is then read in key order. The first indexed column also leads the order, so
 * that only an index that starts with it fits. PostgreSQL would otherwise read a large merchant's rows through the
 * primary key, past all newer rows of others. It drops a column from the order if that has a plain equality.
 */
export function filterList<Table extends keyof Tables, Row, Column extends string>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  values: Record<Column, string | null | undefined>,
  indexedColumns: NoInfer<Column>[],
  direction: 'asc' | 'desc' = 'desc',
): SelectQueryBuilder<Tables, Table, Row> {
  const column = indexedColumns.find((name) => values[name] != null);
  if (!column) return query.where(buildEqualityFilter(values, indexedColumns));
  return query
    .where(sql<SqlBool>`${sql.ref(column)} in (${values[column]}, ${values[column]})`)
    .where(buildEqualityFilter({ ...values, [column]: undefined }, indexedColumns))
    .orderBy(sql.ref(column), direction);
}

/** Narrows `query` to the rows of one page, newest first, and one more that shows whether another page follows. */
export function restrictToPage<Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  { column, prefix = '', isSelective = false }: Ordering<Row>,
  { limit, cursor, since, until }: PageRequest,
  /** Replaces the bound that `since` gives, unless its value is null. */
  lowerBound?: Expression<string | null>,
): SelectQueryBuilder<Tables, Table, Row> {
  // No index applies to the concatenation.
  const key = isSelective ? sql<string>`(${sql.ref(column)} || '')` : sql.ref<string>(column);
  // With two bounds on one side, an index scan may use the further one.
  const [upperBound] = [cursor, until === undefined ? undefined : encodeSortKey(until)].sort();
  const sinceKey = prefix + (since === undefined ? '' : encodeSortKey(since));
  let bounded = query;
  if (upperBound !== undefined) bounded = bounded.where(sql<SqlBool>`${key} < ${prefix + upperBound}`);
  if (lowerBound) {
    // PostgreSQL expects a range with an unknown end to be tiny, and would sort all of it. A row comparison is no range.
    bounded = bounded.where(sql<SqlBool>`(${key}, 0) >= (coalesce(${lowerBound}, ${sinceKey}), 0)`);
  } else if (since !== undefined) bounded = bounded.where(sql<SqlBool>`${key} >= ${sinceKey}`);
  return bounded.orderBy(key, 'desc').limit(limit + 1);
}

/** Returns one page of `query`, newest first. */
export async function fetchPage<Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  ordering: Ordering<Row>,
  request: PageRequest,
): Promise<Page<Row>> {
  const { limit } = request;
  const rows = (await restrictToPage(query, ordering, request).execute()) as Row[];
  const getCursorAfter = (index: number) => getSortKey(String(rows[index]?.[ordering.column]));
  return {
    rows: rows.slice(0, limit),
    nextCursor: rows.length > limit ? getCursorAfter(limit - 1) : null,
    getCursorAfter,
  };
}
