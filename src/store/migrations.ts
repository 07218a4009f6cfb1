import { OPERATOR_MERCHANT } from '../domain/enums.ts';
import { buildAccessSql } from './migration-2/access.ts';
import { buildDeliverySql } from './migration-2/deliveries.ts';
import { buildEmailSql } from './migration-2/emails.ts';
import { buildEndpointSql } from './migration-2/endpoints.ts';
import { buildEventSql } from './migration-2/events.ts';
import { buildRecoverySql } from './migration-2/recoveries.ts';
import { buildSecurityCheckSql } from './migration-2/security-checks.ts';

/** The SQL fragments that differ between the databases. */
export interface DialectSyntax {
  key: string;
  bytes: string;
  clustered: string;
  jsonObject: string;
  hasSequences: boolean;
}

export type Migration = (syntax: DialectSyntax) => string;

/** Schema version N is the first N entries. Statements end with a semicolon. A released migration is never edited. */
export const MIGRATIONS: Migration[] = [
  ({ key, bytes, clustered }) => `
    create table merchants (
      id ${key} primary key, sort_key ${key} not null, name text not null, erased_at bigint, created_at bigint not null
    );
    create index merchants_by_time on merchants (sort_key);
    create index merchants_being_erased on merchants (erased_at) where erased_at is not null;
    insert into merchants values ('${OPERATOR_MERCHANT}', '', 'Operational events', null, 0);

    create table api_keys (
      id ${key} primary key, merchant_id ${key} not null, hash ${key} not null unique, hint text not null,
      expires_at bigint, created_at bigint not null
    );
    create index api_keys_by_merchant on api_keys (merchant_id, id);
    create index api_keys_by_expiry on api_keys (expires_at) where expires_at is not null;

    create table endpoints (
      id ${key} primary key, merchant_id ${key} not null, url text not null, description text not null,
      events text not null, sealed ${bytes}, disabled_reason text, deleted_at bigint,
      secret_created_at bigint not null, secret_reported_stale smallint not null, previous_expires_at bigint,
      max_concurrency integer not null, rate_limit integer, next_send_at double precision not null,
      timing_out smallint not null, health ${key} not null, recent text not null,
      consecutive_failures integer not null, failing_since bigint, created_at bigint not null
    );
    create index endpoints_by_merchant on endpoints (merchant_id, id) where deleted_at is null;
    create index endpoints_by_health on endpoints (health, id) where deleted_at is null;
    create index endpoints_by_secret_age on endpoints (secret_reported_stale, secret_created_at)
      where deleted_at is null;

    create table endpoint_hours (
      endpoint_id ${key} not null, hour bigint not null, successes integer not null, failures integer not null,
      total_ms bigint not null, primary key (endpoint_id, hour)
    ) ${clustered};
    create index endpoint_hours_by_time on endpoint_hours (hour);

    create table events (
      id ${key} primary key, sort_key ${key} not null, merchant_id ${key} not null, type ${key} not null,
      payment_id ${key}, merchant_order_id ${key}, occurred_at bigint not null, created_at bigint not null,
      body ${bytes} not null
    );
    create index events_by_time on events (sort_key);
    create index events_by_type on events (type, sort_key);
    create index events_by_merchant on events (merchant_id, sort_key);
    create index events_by_merchant_type on events (merchant_id, type, sort_key);
    create index events_by_payment on events (payment_id, merchant_id) where payment_id is not null;
    create index events_by_order on events (merchant_order_id, merchant_id) where merchant_order_id is not null;

    create table deliveries (
      id ${key} primary key, merchant_id ${key} not null, endpoint_id ${key} not null, event_id ${key} not null,
      event_type ${key} not null, status ${key} not null, stop_reason text, attempts integer not null,
      last_attempt_at bigint, next_retry_at bigint, response_code integer, response_time_ms integer,
      cycle_number integer not null, cycle text, replays_asked integer not null, replays_served integer not null,
      bare_signals text, created_at bigint not null
    ) ${clustered};
    create unique index deliveries_by_event on deliveries (event_id, endpoint_id);
    create index deliveries_by_status on deliveries (status, id, next_retry_at);
    create index deliveries_by_type on deliveries (event_type, id);
    create index deliveries_by_merchant on deliveries (merchant_id, id);
    create index deliveries_by_merchant_status on deliveries (merchant_id, status, id);
    create index deliveries_by_merchant_type on deliveries (merchant_id, event_type, id);
    create index deliveries_by_endpoint on deliveries (endpoint_id, id);
    create index deliveries_by_endpoint_status on deliveries (endpoint_id, status, id);
    create index deliveries_by_endpoint_type on deliveries (endpoint_id, event_type, id);
    create index stopped_by_type on deliveries (status, event_type, id) where stop_reason is not null;
    create index stopped_by_merchant_type on deliveries (merchant_id, status, event_type, id)
      where stop_reason is not null;
    create index stopped_by_endpoint_type on deliveries (endpoint_id, status, event_type, id)
      where stop_reason is not null;

    create table attempts (
      delivery_id ${key} not null, number integer not null, "trigger" text not null, at bigint not null,
      response_code integer, response_time_ms integer not null, response_body text, error_code text,
      error_message text, primary key (delivery_id, number)
    );

    create table outbox (
      delivery_id ${key} primary key, endpoint_id ${key} not null, lane smallint not null, started smallint not null,
      recovery_id ${key}, queued_at bigint not null
    ) ${clustered};
    create index outbox_by_turn on outbox (endpoint_id, lane, delivery_id);
    create index outbox_by_recovery on outbox (recovery_id) where recovery_id is not null;

    create table leases (
      delivery_id ${key} primary key, endpoint_id ${key} not null, holder text, expires_at bigint not null
    ) ${clustered};
    create index leases_by_endpoint on leases (endpoint_id);

    create table recoveries (
      id ${key} primary key, merchant_id ${key} not null, endpoint_id ${key} not null, status ${key} not null,
      since bigint not null, until bigint not null, total integer not null, queued integer not null,
      last_queued_id ${key}, created_at bigint not null
    );
    create index recoveries_by_status on recoveries (status, id);
    create index recoveries_by_merchant on recoveries (merchant_id);

    create table idempotency_keys (
      id ${key} primary key, merchant_id ${key}, sealed ${bytes}, created_at bigint not null
    );
    create index idempotency_keys_by_time on idempotency_keys (created_at);
    create index idempotency_keys_by_merchant on idempotency_keys (merchant_id) where merchant_id is not null;

    create table audit_log (
      id ${key} primary key, merchant_id ${key} not null, actor text not null, action text not null,
      target_id text not null, fields text not null, at bigint not null
    );
    create index audit_log_by_merchant on audit_log (merchant_id, id);
  `,

  (syntax) =>
    [
      buildEndpointSql,
      buildRecoverySql,
      buildDeliverySql,
      buildEventSql,
      buildAccessSql,
      buildEmailSql,
      buildSecurityCheckSql,
    ]
      .map((buildSql) => buildSql(syntax))
      .join(''),
];
