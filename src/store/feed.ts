// The event feed's order: by `feed_position`, which the database assigns at the insert, and then by `sort_key`. The
// events of schema version 1 all have position 0.

import { type SqlBool, sql } from 'kysely';
import { buildInsert, type Write } from './bulk-writes.ts';
import type { Queryable, Transaction } from './database.ts';
import { type EventSummary, SUMMARY_COLUMNS } from './events.ts';
import type { EventRow } from './tables.ts';
import { selectValues } from './value-lists.ts';

/** A position and a sort key as one string, which compares as they do. */
export type FeedKey = string;

const POSITION_DIGITS = 16;

const toFeedKey = ({ feed_position, sort_key }: { feed_position: number; sort_key: string }): FeedKey =>
  String(feed_position).padStart(POSITION_DIGITS, '0') + sort_key;

/** PostgreSQL takes each position from a sequence. In SQLite, whose writes are serial, a counter gives one to each batch. */
export function buildEventInsert(transaction: Transaction, events: EventRow[]): Write[] {
  if (transaction.isPostgres || events.length === 0) return buildInsert(transaction, 'events', events);
  const feed_position = sql`(select cast(value as integer) from meta where name = 'feed_position')`;
  return [
    sql`update meta set value = value + 1 where name = 'feed_position'`,
    ...buildInsert(transaction, 'events', events, { computedColumns: { feed_position } }),
  ];
}

/** Returns the key of the last committed event of each of `merchantIds` that has one. */
export async function findLastFeedKeys(queryable: Queryable, merchantIds: string[]): Promise<Map<string, FeedKey>> {
  const selectLast = (column: string) => sql`(
    select ${sql.ref(column)} from events where merchant_id = value order by feed_position desc, sort_key desc limit 1)`;
  const { rows } = await sql<{ merchant_id: string; feed_position: number; sort_key: string | null }>`
    select value as merchant_id, ${selectLast('feed_position')} as feed_position, ${selectLast('sort_key')} as sort_key
    from (${selectValues(queryable, merchantIds)}) as requested`.execute(queryable.kysely);
  return new Map(
    rows.flatMap(({ merchant_id, feed_position, sort_key }) =>
      sort_key ? [[merchant_id, toFeedKey({ feed_position, sort_key })]] : [],
    ),
  );
}

/** Returns a merchant's first events after the key `after`, up to and including the key `last`. */
export async function listFeedEvents(
  { kysely }: Queryable,
  merchantId: string,
  { after, last, limit }: { after: FeedKey; last: FeedKey; limit: number },
): Promise<(EventSummary & { feedKey: FeedKey })[]> {
  const compareTo = (operator: '>' | '<=', key: FeedKey) =>
    sql<SqlBool>`(feed_position, sort_key) ${sql.raw(operator)} (${Number(key.slice(0, POSITION_DIGITS))}, ${key.slice(POSITION_DIGITS)})`;
  const { rows } = await sql<EventSummary & { feed_position: number }>`
    select ${SUMMARY_COLUMNS}, feed_position, sort_key from events
    where merchant_id = ${merchantId} and ${compareTo('>', after)} and ${compareTo('<=', last)}
    order by feed_position, sort_key limit ${limit}`.execute(kysely);
  return rows.map((row) => ({ ...row, feedKey: toFeedKey(row) }));
}

/** Returns the open transactions that have taken a position. Each holds a lock on the sequence until it ends. */
export async function findOpenPublishes({ kysely, isPostgres }: Queryable): Promise<Set<string>> {
  if (!isPostgres) return new Set();
  const { rows } = await sql<{ id: string }>`
    select virtualtransaction as id from pg_locks
    where relation = 'event_positions'::regclass and mode = 'RowExclusiveLock'
      and database = (select oid from pg_database where datname = current_database())`.execute(kysely);
  return new Set(rows.map(({ id }) => id));
}

export async function findFeedExpiry({ kysely }: Queryable, merchantId: string): Promise<FeedKey> {
  const query = kysely.selectFrom('feed_expiries').select('feed_key').where('merchant_id', '=', merchantId);
  return (await query.executeTakeFirst())?.feed_key ?? '';
}

/** Notes that the retention is about to remove `eventIds`. */
export async function recordFeedExpiry({ kysely }: Transaction, eventIds: string[]): Promise<void> {
  if (eventIds.length === 0) return;
  const events = await kysely
    .selectFrom('events')
    .select(['merchant_id', 'feed_position', 'sort_key'])
    .where('id', 'in', eventIds)
    .orderBy('merchant_id')
    .execute();
  for (const [merchant_id, merchantEvents] of Map.groupBy(events, (event) => event.merchant_id)) {
    const feed_key = merchantEvents.map(toFeedKey).sort().at(-1) as FeedKey;
    await kysely
      .insertInto('feed_expiries')
      .values({ merchant_id, feed_key })
      .onConflict((on) =>
        on.column('merchant_id').doUpdateSet({ feed_key }).where('feed_expiries.feed_key', '<', feed_key),
      )
      .execute();
  }
}
