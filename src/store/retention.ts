import { type RawBuilder, sql } from 'kysely';
import { encodeSortKey } from '../domain/ids.ts';
import type { Transaction } from './database.ts';

const EXPIRY_RULES = {
  idempotency_keys: { key: 'id', isExpired: (cutoff) => sql`created_at < ${cutoff}` },
  api_keys: { key: 'id', isExpired: (cutoff) => sql`expires_at < ${cutoff}` },
  endpoint_hourly_stats: { key: 'endpoint_id, hour', isExpired: (cutoff) => sql`hour < ${cutoff}` },
  endpoint_previous_urls: { key: 'endpoint_id, url_version', isExpired: (cutoff) => sql`replaced_at < ${cutoff}` },
  audit_log: { key: 'id', isExpired: (cutoff) => sql`id < ${`aud_${encodeSortKey(cutoff)}`}` },
  emails: { key: 'id', isExpired: (cutoff) => sql`id < ${`eml_${encodeSortKey(cutoff)}`}` },
  security_checks: { key: 'id', isExpired: (cutoff) => sql`id < ${`chk_${encodeSortKey(cutoff)}`}` },
  recoveries: {
    key: 'id',
    isExpired: (cutoff) => sql`status != 'running' and is_withdrawing = 0 and id < ${`rec_${encodeSortKey(cutoff)}`}`,
  },
  endpoints: {
    key: 'id',
    isExpired: (cutoff) => sql`deleted_at < ${cutoff}
      and not exists (select 1 from deliveries where endpoint_id = endpoints.id)
      and not exists (select 1 from outbox where endpoint_id = endpoints.id)`,
  },
} satisfies Record<string, { key: string; isExpired(cutoff: number): RawBuilder<unknown> }>;

export type ExpiringTable = keyof typeof EXPIRY_RULES;

/** Deletes up to `limit` rows of `tableName` that expired before `cutoff`, and returns their count. */
export async function deleteExpiredRows(
  { kysely }: Transaction,
  tableName: ExpiringTable,
  cutoff: number,
  limit: number,
): Promise<number> {
  const rule = EXPIRY_RULES[tableName];
  const [table, key, isExpired] = [sql.table(tableName), sql.raw(rule.key), rule.isExpired(cutoff)];
  // The outer condition is evaluated again on a row that a concurrent transaction has renewed.
  const { numAffectedRows } = await sql`
    delete from ${table} where ${isExpired}
    and (${key}) in (select ${key} from ${table} where ${isExpired} limit ${limit})`.execute(kysely);
  return Number(numAffectedRows);
}
