import { LIMITS } from '../domain/limits.ts';
import { findEventsBefore } from '../store/events.ts';
import { deleteExpiredRows, type ExpiringTable } from '../store/retention.ts';
import type { ServiceContext } from './context.ts';
import { HOUR_MS } from './endpoint-stats.ts';
import { REMOVAL_PAGE_SIZE, removeEvents, runThrottled } from './erasure.ts';
import { IDEMPOTENCY_TTL_MS } from './idempotency.ts';

export interface RetentionSettings {
  retentionMs: number;
  /** Undefined retains every audit entry. */
  auditRetentionMs?: number;
}

const EXPIRY_PAGE_SIZE = 500;

/** Removes the events that are older than `retentionMs` and have no attempt ahead of them. */
export async function expireEvents(context: ServiceContext, retentionMs: number, signal: AbortSignal): Promise<void> {
  const cutoff = context.clock.now() - retentionMs;
  for (let afterSortKey = ''; !signal.aborted;) {
    const events = await findEventsBefore(context.database, { cutoff, afterSortKey, limit: REMOVAL_PAGE_SIZE });
    const lastEvent = events.at(-1);
    if (!lastEvent) return;
    const eventIds = events.map(({ id }) => id);
    await runThrottled(context, (inner) => removeEvents(inner, eventIds, { isExpiry: true }));
    afterSortKey = lastEvent.sort_key;
  }
}

/** Removes the expired rows of every other table that would otherwise grow without a bound. */
export async function expireRecords(
  context: ServiceContext,
  settings: RetentionSettings,
  signal: AbortSignal,
): Promise<void> {
  const maxAgesMs: Record<ExpiringTable, number | undefined> = {
    idempotency_keys: IDEMPOTENCY_TTL_MS,
    api_keys: 0,
    endpoint_hourly_stats: LIMITS.chartedHours * HOUR_MS,
    endpoint_previous_urls: settings.retentionMs,
    audit_log: settings.auditRetentionMs,
    emails: settings.retentionMs,
    security_checks: settings.retentionMs,
    recoveries: settings.retentionMs,
    // A publish that read the endpoint before its deletion can still add a delivery, but not an hour later.
    endpoints: Math.max(settings.retentionMs, HOUR_MS),
  };
  for (const [table, maxAgeMs] of Object.entries(maxAgesMs)) {
    if (maxAgeMs === undefined) continue;
    const cutoff = context.clock.now() - maxAgeMs;
    for (let rowCount = EXPIRY_PAGE_SIZE; rowCount === EXPIRY_PAGE_SIZE && !signal.aborted;) {
      rowCount = await runThrottled(context, ({ transaction }) =>
        deleteExpiredRows(transaction, table as ExpiringTable, cutoff, EXPIRY_PAGE_SIZE),
      );
    }
  }
}
