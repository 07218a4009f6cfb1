import type { Attempt, Delivery, Lease, OutboxEntry } from '../domain/delivery.ts';
import type { AccessTables } from './tables/access.ts';
import type { EmailTables } from './tables/emails.ts';
import type { EndpointTables } from './tables/endpoints.ts';
import type { EventTables } from './tables/events.ts';
import type { RecoveryTables } from './tables/recoveries.ts';
import type { SecurityCheckTables } from './tables/security-checks.ts';

export type * from './tables/access.ts';
export type * from './tables/emails.ts';
export type * from './tables/endpoints.ts';
export type * from './tables/events.ts';
export type * from './tables/recoveries.ts';
export type * from './tables/security-checks.ts';

// Times are Unix milliseconds, flags are 0 or 1 and structures are JSON text, so that both databases read alike.

export type Json<Value> = Value extends null ? null : string & { readonly parsed: Value };
export type WithJson<Entity, Column extends keyof Entity> = Omit<Entity, Column> & {
  [Name in Column]: Json<Entity[Name]>;
};

export const toJson = <Value>(value: Value) => (value === null ? null : JSON.stringify(value)) as Json<Value>;

export function fromJson<Value>(json: string & { readonly parsed: Value }): Value;
export function fromJson<Value>(json: (string & { readonly parsed: Value }) | null): Value | null;
export function fromJson(json: string | null): unknown {
  return json === null ? null : JSON.parse(json);
}

export type DeliveryRow = WithJson<Delivery, 'retry_cycle' | 'external_replay_state'>;

interface DeliveryKey {
  delivery_id: string;
  endpoint_id: string;
}

export interface IdempotencyRow {
  /** A hash of the key and its owner. */
  id: string;
  merchant_id: string | null;
  encrypted_response: Buffer | null;
  created_at: number;
}

export type MetaName =
  | 'schema_version'
  | 'key_fingerprint'
  | 'mode'
  | 'installation_id'
  | 'write_probe'
  | 'pause'
  | 'recovery_lock'
  | 'feed_position';

export interface Tables
  extends AccessTables,
    EmailTables,
    EndpointTables,
    EventTables,
    RecoveryTables,
    SecurityCheckTables {
  meta: { name: MetaName; value: string };
  deliveries: DeliveryRow;
  attempts: Attempt;
  outbox: OutboxEntry & DeliveryKey;
  leases: Lease & DeliveryKey;
  idempotency_keys: IdempotencyRow;
}
