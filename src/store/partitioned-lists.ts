// Lists whose rows are indexed by state, such as a delivery's status. One statement reads a page from each state, so a
// rare state costs no scan of the others, and a row that changes its state meanwhile is listed once.
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import type { Queryable } from './database.ts';
import { type Ordering, type PageRequest, restrictToPage } from './pagination.ts';
import type { Tables } from './tables.ts';
import { buildMembershipFilter } from './value-lists.ts';

/**
 * Returns the condition that selects one page of the union of `partitions`, for `fetchPage` with `isSelective`. Each
 * selects the ordering's column, through an index that has all its conditions.
 *
 * A partition is read only down to the oldest row that the earlier ones put on the page. Transient states belong last,
 * since PostgreSQL keeps the index entries of the rows that have left them until a vacuum.
 */
export function buildPageFilter<Table extends keyof Tables, Row>(
  queryable: Queryable,
  partitions: SelectQueryBuilder<Tables, Table, Row>[],
  ordering: Ordering<Row>,
  request: PageRequest,
): Expression<SqlBool> {
  const { column } = ordering;
  const getName = (index: number) => sql.raw(`page${index}`);
  const selectKeys = (query: SelectQueryBuilder<Tables, Table, Row>, lowerBound?: Expression<string | null>) =>
    sql`select ${sql.ref(column)} as value from ${restrictToPage(query, ordering, request, lowerBound)} as matches`;

  const pages = partitions.map((query, index) => {
    if (index === 0) return sql`${getName(index)} as materialized (${selectKeys(query)})`;
    const earlierKeys = sql`select value from ${getName(index - 1)}`;
    const oldestKey = sql<string | null>`(${earlierKeys} order by value desc limit 1 offset ${request.limit})`;
    return sql`${getName(index)} as materialized (
      ${earlierKeys} union ${selectKeys(query, oldestKey)} order by value desc limit ${request.limit + 1})`;
  });
  const keys = sql`with ${sql.join(pages)} select value from ${getName(pages.length - 1)}`;
  return buildMembershipFilter(queryable, column, keys);
}
