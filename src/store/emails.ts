import { sql } from 'kysely';
import type { ActivityCounts, EmailKind } from '../domain/email.ts';
import type { Queryable, Transaction } from './database.ts';
import type { EmailRow } from './tables.ts';

export const findDueEmails = ({ kysely }: Queryable, now: number, limit: number): Promise<EmailRow[]> =>
  kysely
    .selectFrom('emails')
    .selectAll()
    .where('next_attempt_at', '<=', now)
    .orderBy('next_attempt_at')
    .orderBy('id')
    .limit(limit)
    .execute();

/** Returns the kind of the last email about the endpoint's health that has been sent. */
export async function findLastSentKind(
  { kysely }: Queryable,
  { merchant_id, endpoint_id }: EmailRow,
): Promise<EmailKind | undefined> {
  const row = await kysely
    .selectFrom('emails')
    .select('kind')
    .where((builder) => builder.and({ merchant_id, endpoint_id }))
    .where('next_attempt_at', 'is', null)
    .where('kind', 'in', ['failing', 'disabled', 'recovered'])
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
  return row?.kind;
}

/** Returns false, and changes nothing, if another process has changed the email since `previous` was read. */
export async function updateEmail(
  { kysely }: Transaction,
  previous: EmailRow,
  changes: Partial<EmailRow>,
): Promise<boolean> {
  const update = kysely
    .updateTable('emails')
    .set(changes)
    .where('id', '=', previous.id)
    .where('next_attempt_at', '=', previous.next_attempt_at);
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

export async function deleteEmail({ kysely }: Transaction, id: string): Promise<void> {
  await kysely.deleteFrom('emails').where('id', '=', id).execute();
}

/** Counts the endpoints with an attempt since the hour `sinceHour`, and those whose last attempt has failed. */
export async function countActiveEndpoints({ kysely }: Queryable, sinceHour: number): Promise<ActivityCounts> {
  const { rows } = await sql<ActivityCounts>`
    select count(*) as "activeCount", count(*) filter (where consecutive_failures > 0) as "failingCount",
      count(distinct merchant_id) filter (where consecutive_failures > 0) as "failingMerchantCount"
    from endpoints
    where deleted_at is null and id in (select endpoint_id from endpoint_hourly_stats where hour >= ${sinceHour})`.execute(
    kysely,
  );
  return rows[0] as ActivityCounts;
}
