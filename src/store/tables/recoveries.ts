import type { RecoveryStatus } from '../../domain/enums.ts';

export interface RecoveryRow {
  id: string;
  /** Null if it covers all merchants. */
  merchant_id: string | null;
  /** Null if it covers all enabled endpoints. */
  endpoint_id: string | null;
  status: RecoveryStatus;
  since: number;
  until: number;
  total: number;
  /** The deliveries in its range whose endpoint was disabled at its start. */
  excluded: number;
  queued: number;
  /** How many of the queued replays have had their attempt. */
  replayed: number;
  /** How many of those attempts got a 2xx, and how many did not. Schema version 1 did not count them. */
  delivered: number;
  failed: number;
  /** The recovery continues after this delivery id. */
  last_queued_id: string;
  /** 1 from its cancellation until none of its replays is pending. */
  is_withdrawing: 0 | 1;
  created_at: number;
}

export interface RecoveryTables {
  recoveries: RecoveryRow;
}
