import type { Migration } from '../migrations.ts';

export const buildEndpointSql: Migration = ({ key, clustered, jsonObject }) => `
  alter table endpoints rename column sealed to encrypted_credentials;
  alter table endpoints rename column recent to recent_attempts;
  alter table endpoints rename column timing_out to is_timing_out;
  alter table endpoints add column url_version integer not null default 1;
  alter table endpoints add column disabled_at bigint;
  alter table endpoints add column failing_state_since bigint;
  alter table endpoints add column last_failure text;
  alter table endpoints add column skip_cursor ${key};
  create index endpoints_being_skipped on endpoints (id) where skip_cursor is not null;
  create index endpoints_by_deletion on endpoints (deleted_at) where deleted_at is not null;
  update endpoints set skip_cursor = '' where deleted_at is not null or disabled_reason is not null;
  update endpoints set disabled_at = (
    select max(at) from audit_log
    where audit_log.merchant_id = endpoints.merchant_id and target_id = endpoints.id
      and (action in ('endpoint.created', 'endpoint.disabled') or fields like '%"enabled"%')
  ) where disabled_reason is not null;
  update endpoints set last_failure = (
    select ${jsonObject}(
      'at', at, 'response_code', attempts.response_code, 'error_code', error_code, 'error_message', error_message
    )
    from deliveries join attempts on delivery_id = deliveries.id and number = deliveries.attempts
    where endpoint_id = endpoints.id and at >= endpoints.failing_since
      and coalesce(attempts.response_code, 0) not between 200 and 299
    order by at desc limit 1
  ) where failing_since is not null and deleted_at is null;

  create table endpoint_previous_urls (
    endpoint_id ${key} not null, url_version integer not null, url text not null, replaced_at bigint not null,
    primary key (endpoint_id, url_version)
  ) ${clustered};
  create index endpoint_previous_urls_by_time on endpoint_previous_urls (replaced_at);

  alter table endpoint_hours rename to endpoint_hourly_stats;
  drop index endpoint_hours_by_time;
  create index endpoint_hourly_stats_by_time on endpoint_hourly_stats (hour);

  alter table endpoints add column paused_at bigint;
  alter table endpoints add column resumed_at bigint;
  alter table endpoints add column is_ordered smallint not null default 0;
  alter table endpoints add column ordering_cursor ${key};
  alter table endpoints add column payload_filter text;
  alter table endpoints add column version integer not null default 1;
  alter table endpoints add column certificate_alert_at bigint;
  create index endpoints_by_certificate_alert on endpoints (certificate_alert_at) where certificate_alert_at is not null;
  create index endpoints_being_ordered on endpoints (id) where ordering_cursor is not null;
`;
