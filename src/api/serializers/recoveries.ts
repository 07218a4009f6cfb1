import type { Recovery } from '../../contract/recoveries.ts';
import type { RecoveryRow } from '../../store/tables.ts';

import { formatTime } from './time.ts';

export const serializeRecovery = (row: RecoveryRow): Recovery => ({
  id: row.id,
  merchant_id: row.merchant_id,
  endpoint_id: row.endpoint_id,
  status: row.status,
  since: formatTime(row.since),
  until: formatTime(row.until),
  total: row.total,
  excluded: row.excluded,
  replayed: row.replayed,
  delivered: row.delivered,
  failed: row.failed,
  created_at: formatTime(row.created_at),
});
