import { sql } from 'kysely';
import type { Queryable, Transaction } from './database.ts';
import { buildScopeFilter, type Scope } from './filters.ts';
import { fetchPage, type Page, type PageRequest } from './pagination.ts';
import type { SecurityCheckRow } from './tables.ts';

const selectChecks = ({ kysely }: Queryable) => kysely.selectFrom('security_checks').selectAll();

export const findSecurityCheck = (
  queryable: Queryable,
  scope: Scope,
  id: string,
): Promise<SecurityCheckRow | undefined> =>
  selectChecks(queryable).where('id', '=', id).where(buildScopeFilter(scope)).executeTakeFirst();

export function listSecurityChecks(
  queryable: Queryable,
  endpoint: { id: string; merchant_id: string },
  pageRequest: PageRequest,
): Promise<Page<SecurityCheckRow>> {
  const query = selectChecks(queryable)
    .where('merchant_id', '=', endpoint.merchant_id)
    .where('endpoint_id', '=', endpoint.id);
  return fetchPage(query, { column: 'id', prefix: 'chk_' }, pageRequest);
}

export const findRunningSecurityChecks = (queryable: Queryable, limit: number): Promise<SecurityCheckRow[]> =>
  selectChecks(queryable)
    .where('status', '=', sql.lit('running' as const))
    .orderBy('id')
    .limit(limit)
    .execute();

export async function insertSecurityCheck({ kysely }: Transaction, check: SecurityCheckRow): Promise<void> {
  await kysely.insertInto('security_checks').values(check).execute();
}

/** Changes nothing if another process has changed the check since `previous` was read. */
export async function updateSecurityCheck(
  { kysely }: Transaction,
  previous: SecurityCheckRow,
  changes: Pick<SecurityCheckRow, 'status' | 'response_codes'>,
): Promise<void> {
  await kysely
    .updateTable('security_checks')
    .set(changes)
    .where('id', '=', previous.id)
    .where('response_codes', '=', previous.response_codes)
    .execute();
}
