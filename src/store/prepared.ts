import type { RawBuilder } from 'kysely';
import type { Queryable } from './database.ts';

/** Kysely passes only a statement's text and parameters to the driver, so the text carries the request. */
export const PREPARE_MARKER = '/* prepare */';

/**
 * Executes a frequent statement so that PostgreSQL can reuse its plan. Its text must not depend on the number of
 * values, and its best plan not on the values themselves.
 */
export async function executePrepared<Row>({ kysely }: Queryable, statement: RawBuilder<Row>): Promise<Row[]> {
  const compiled = statement.compile(kysely);
  return (await kysely.executeQuery<Row>({ ...compiled, sql: PREPARE_MARKER + compiled.sql })).rows;
}
