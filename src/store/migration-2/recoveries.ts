import type { Migration } from '../migrations.ts';

/** SQLite cannot drop a `not null`, so the table is rebuilt. */
export const buildRecoverySql: Migration = ({ key }) => `
  alter table recoveries rename to recoveries_1;
  create table recoveries (
    id ${key} primary key, merchant_id ${key}, endpoint_id ${key}, status ${key} not null,
    since bigint not null, until bigint not null, total integer not null, excluded integer not null,
    queued integer not null, replayed integer not null, delivered integer not null, failed integer not null,
    last_queued_id ${key} not null, is_withdrawing smallint not null, created_at bigint not null
  );
  insert into recoveries
  select id, merchant_id, endpoint_id, status, since, until, total, 0, queued,
    queued - (select count(*) from outbox where recovery_id = recoveries_1.id), 0, 0,
    coalesce(last_queued_id, ''), 0, created_at
  from recoveries_1;
  drop table recoveries_1;
  create index recoveries_by_status on recoveries (status, id);
  create index recoveries_by_merchant on recoveries (merchant_id, id);
  create index recoveries_being_withdrawn on recoveries (id) where is_withdrawing = 1;
`;
