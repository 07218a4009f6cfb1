import type { Migration } from '../migrations.ts';

export const buildDeliverySql: Migration = ({ key }) => `
  drop index deliveries_by_type;
  drop index deliveries_by_merchant;
  drop index deliveries_by_endpoint;
  drop index deliveries_by_merchant_type;
  drop index deliveries_by_endpoint_type;
  drop index stopped_by_type;
  drop index stopped_by_merchant_type;
  drop index stopped_by_endpoint_type;

  alter table deliveries rename column cycle to retry_cycle;
  alter table deliveries rename column replays_asked to replays_requested;
  alter table deliveries rename column replays_served to replays_completed;
  alter table deliveries rename column bare_signals to external_replay_state;
  alter table deliveries add column delivered_at bigint;
  alter table deliveries add column stopped_at bigint;
  alter table deliveries add column replay_requested_at bigint;
  alter table deliveries add column ordering_key ${key};
  alter table deliveries add column is_blocked smallint not null default 0;
  create index deliveries_by_chain on deliveries (endpoint_id, ordering_key, is_blocked, id)
    where ordering_key is not null;
  alter table deliveries add column has_workflow smallint not null default 1;
  update deliveries set has_workflow = 0 where attempts = 0;
  update deliveries
  set status = 'SUCCESS', stop_reason = null, next_retry_at = null, retry_cycle = null, delivered_at = first_success.at
  from (
    select delivery_id, min(at) as at from attempts where response_code between 200 and 299 group by delivery_id
  ) as first_success
  where first_success.delivery_id = deliveries.id;
  update deliveries set stopped_at = coalesce(last_attempt_at, created_at) where status in ('FAILED', 'SKIPPED');
  update deliveries set replay_requested_at = outbox.queued_at from outbox
  where outbox.delivery_id = deliveries.id and replays_requested > replays_completed;
  create index stopped_by_endpoint_time on deliveries (endpoint_id, stopped_at) where stopped_at is not null;

  alter table deliveries add column recovery_id ${key};
  alter table deliveries add column previous_stop_reason text;
  update deliveries set recovery_id = outbox.recovery_id from outbox
  where outbox.delivery_id = deliveries.id and outbox.recovery_id is not null and replays_requested > replays_completed;
  create index deliveries_by_recovery on deliveries (recovery_id, is_blocked, id) where recovery_id is not null;

  create index deliveries_by_status_type on deliveries (status, event_type, id);
  create index deliveries_by_merchant_status_type on deliveries (merchant_id, status, event_type, id);
  create index deliveries_by_endpoint_status_type on deliveries (endpoint_id, status, event_type, id);

  alter table attempts add column is_body_truncated smallint not null default 0;
  alter table attempts add column url_version integer;
  alter table attempts add column owner_token text;

  alter table outbox rename column lane to priority;
  alter table outbox rename column started to may_have_workflow;
  alter table outbox add column available_at bigint not null default 0;
  drop index outbox_by_recovery;
  alter table outbox drop column recovery_id;
  drop index outbox_by_turn;
  create index outbox_by_priority on outbox (endpoint_id, priority, delivery_id);

  alter table leases rename column holder to owner_token;
`;
