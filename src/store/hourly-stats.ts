import { sql } from 'kysely';
import { buildInsert, type Write } from './bulk-writes.ts';
import type { Queryable, Transaction } from './database.ts';
import type { HourlyStatsRow } from './tables.ts';

const ADD_ON_CONFLICT = sql`
  on conflict (endpoint_id, hour) do update set
    successes = endpoint_hourly_stats.successes + excluded.successes,
    failures = endpoint_hourly_stats.failures + excluded.failures,
    total_ms = endpoint_hourly_stats.total_ms + excluded.total_ms`;

/** Returns the write that adds `increments`, of which no two have the same endpoint and hour. */
export const buildHourlyStatsWrite = (transaction: Transaction, increments: HourlyStatsRow[]): Write[] =>
  buildInsert(transaction, 'endpoint_hourly_stats', increments, { onConflict: ADD_ON_CONFLICT });

export const findHourlyStats = ({ kysely }: Queryable, endpointId: string, since: number): Promise<HourlyStatsRow[]> =>
  kysely
    .selectFrom('endpoint_hourly_stats')
    .selectAll()
    .where('endpoint_id', '=', endpointId)
    .where('hour', '>=', since)
    .execute();
