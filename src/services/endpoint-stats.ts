import { findHourlyStats } from '../store/hourly-stats.ts';
import type { HourlyStatsRow } from '../store/tables.ts';
import type { ServiceContext } from './context.ts';

export const HOUR_MS = 3600_000;

export const truncateToHour = (time: number): number => time - (time % HOUR_MS);

/** Returns the last `hourCount` hours, oldest first, including those without an attempt. */
export async function listHourlyStats(
  { database, clock }: ServiceContext,
  endpointId: string,
  hourCount: number,
): Promise<HourlyStatsRow[]> {
  const firstHour = truncateToHour(clock.now()) - (hourCount - 1) * HOUR_MS;
  const rowsByHour = new Map((await findHourlyStats(database, endpointId, firstHour)).map((row) => [row.hour, row]));
  return Array.from({ length: hourCount }, (_, index) => {
    const hour = firstHour + index * HOUR_MS;
    return rowsByHour.get(hour) ?? { endpoint_id: endpointId, hour, successes: 0, failures: 0, total_ms: 0 };
  });
}
