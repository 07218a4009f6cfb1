import { sql } from 'kysely';
import type { Queryable, Transaction } from './database.ts';
import type { Scope } from './filters.ts';
import { fetchPage, filterList, type Page, type PageRequest } from './pagination.ts';
import type { AuditRow } from './tables.ts';

/** The entry keeps the label of the actor's key, which outlasts the key. */
export async function insertAuditEntry({ kysely }: Transaction, entry: Omit<AuditRow, 'actor_label'>): Promise<void> {
  const actor_label = sql<string | null>`(select label from api_keys where id = ${entry.actor})`;
  await kysely
    .insertInto('audit_log')
    .values({ ...entry, actor_label })
    .execute();
}

/** An entry with the current URL of its target, if that is an endpoint that has not been deleted. */
export type AuditView = AuditRow & { target_url: string | null };

const TARGET_URL = sql<string | null>`(
  select url from endpoints
  where endpoints.id = target_id and endpoints.merchant_id = audit_log.merchant_id and deleted_at is null
)`.as('target_url');

export function listAuditEntries(
  { kysely }: Queryable,
  scope: Scope,
  pageRequest: PageRequest,
): Promise<Page<AuditView>> {
  const query = filterList(kysely.selectFrom('audit_log').selectAll().select(TARGET_URL), { merchant_id: scope }, [
    'merchant_id',
  ]);
  return fetchPage(query, { column: 'id', prefix: 'aud_' }, pageRequest);
}
