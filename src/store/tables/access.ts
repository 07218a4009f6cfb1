import type { AuditAction, KeyScope, Language } from '../../domain/enums.ts';
import type { Json } from '../tables.ts';

export interface MerchantRow {
  id: string;
  sort_key: string;
  name: string;
  notification_email: string | null;
  language: Language;
  /** Set from the start of an erasure until the row is deleted. */
  erased_at: number | null;
  created_at: number;
}

export interface KeyRow {
  id: string;
  /** The reserved merchant owns the operator keys. */
  merchant_id: string;
  hash: string;
  hint: string;
  scopes: Json<KeyScope[]>;
  label: string | null;
  /** Only the token of a sign-in link expires. */
  expires_at: number | null;
  created_at: number;
}

/** Values that are not secret, such as the new `enabled` or a key's scopes. */
export type AuditDetails = Record<string, boolean | string | string[] | null>;

export interface AuditRow {
  id: string;
  merchant_id: string;
  actor: string;
  /** The label that the actor's key had. */
  actor_label: string | null;
  action: AuditAction;
  target_id: string;
  fields: Json<string[]>;
  details: Json<AuditDetails | null>;
  at: number;
}

export interface AccessTables {
  merchants: MerchantRow;
  api_keys: KeyRow;
  audit_log: AuditRow;
}
