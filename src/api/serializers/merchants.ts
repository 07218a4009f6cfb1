import type { AuditEntry } from '../../contract/account.ts';
import type { ApiKey, Merchant, SignInLink } from '../../contract/merchants.ts';
import type { OperatorKey } from '../../contract/operator-keys.ts';
import type { AuditView } from '../../store/audit.ts';
import { fromJson, type KeyRow, type MerchantRow } from '../../store/tables.ts';
import { formatTime } from './time.ts';

export const serializeMerchant = ({ id, name, notification_email, language, created_at }: MerchantRow): Merchant => ({
  id,
  name,
  notification_email,
  language,
  created_at: formatTime(created_at),
});

const serializeGrant = ({ id, scopes, label, created_at }: KeyRow) => ({
  id,
  scopes: fromJson(scopes),
  label,
  created_at: formatTime(created_at),
});

export const serializeKey = (row: KeyRow): ApiKey => ({
  ...serializeGrant(row),
  merchant_id: row.merchant_id,
  hint: row.hint,
});

export const serializeSignInLink = (row: KeyRow): SignInLink => ({
  ...serializeGrant(row),
  expires_at: formatTime(row.expires_at as number),
});

export function serializeOperatorKey(row: KeyRow): OperatorKey {
  const { label, ...grant } = serializeGrant(row);
  return { ...grant, name: label as string, hint: row.hint };
}

/** The names of operator keys are internal, so only an operator reads them. */
export const serializeAuditEntry = (row: AuditView, isOperator: boolean): AuditEntry => ({
  id: row.id,
  at: formatTime(row.at),
  merchant_id: row.merchant_id,
  actor: row.actor,
  actor_label: isOperator || !row.actor.startsWith('opk_') ? row.actor_label : null,
  action: row.action,
  target_id: row.target_id,
  // A query can hold a token.
  target_url: row.target_url?.replace(/[?#].*/s, '') ?? null,
  fields: fromJson(row.fields),
  details: fromJson(row.details) ?? {},
});
