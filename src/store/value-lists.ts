// A list of any length as one parameter. PostgreSQL cannot see the length through a subquery and expects ten values,
// so it looks each up in an index, and one plan serves all lengths.
import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Queryable } from './database.ts';

/** A list of strings, or a query for one column of strings. */
type Values = string[] | RawBuilder<unknown>;

const toPostgresArray = (values: Values) =>
  Array.isArray(values) ? sql`cast((select cast(${sql.val(values)} as text[])) as text[])` : sql`array(${values})`;

/** Returns a query for `values`. Its column is `value`, which a query in `values` must also have. */
export function selectValues({ isPostgres }: Queryable, values: Values): RawBuilder<unknown> {
  if (isPostgres) return sql`select unnest(${toPostgresArray(values)}) as value`;
  return Array.isArray(values) ? sql`select value from json_each(${JSON.stringify(values)})` : values;
}

export const buildMembershipFilter = (queryable: Queryable, column: string, values: Values): RawBuilder<SqlBool> =>
  queryable.isPostgres
    ? sql`${sql.raw(column)} = any(${toPostgresArray(values)})`
    : sql`${sql.raw(column)} in (${selectValues(queryable, values)})`;

/** Returns a table of `objects`, whose column `value` is JSON. */
export const selectObjects = ({ isPostgres }: Queryable, objects: object[]): RawBuilder<unknown> =>
  isPostgres ? sql`jsonb_array_elements(${JSON.stringify(objects)})` : sql`json_each(${JSON.stringify(objects)})`;
