import type { AuditAction } from '../domain/enums.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { insertAuditEntry } from '../store/audit.ts';
import { type AuditDetails, toJson } from '../store/tables.ts';
import type { TransactionContext } from './context.ts';

export type AuditContext = Pick<TransactionContext, 'transaction' | 'ids' | 'actor'>;

interface AuditedChange {
  merchantId: string;
  action: AuditAction;
  targetId: string;
  /** The names of the changed fields, never their values. */
  fields?: string[];
  details?: AuditDetails;
}

export function recordAuditEntry({ transaction, ids, actor }: AuditContext, change: AuditedChange): Promise<void> {
  const id = ids.generateId('aud');
  const { merchantId, action, targetId, fields = [], details = null } = change;
  const entry = { id, merchant_id: merchantId, actor, action, target_id: targetId, fields: toJson(fields) };
  return insertAuditEntry(transaction, { ...entry, details: toJson(details), at: getIdTimestamp(id) });
}
