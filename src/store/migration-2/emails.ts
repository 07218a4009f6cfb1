import type { Migration } from '../migrations.ts';

export const buildEmailSql: Migration = ({ key }) => `
  alter table merchants add column notification_email text;
  alter table merchants add column language text not null default 'en';
  create table emails (
    id ${key} primary key, merchant_id ${key} not null, endpoint_id ${key} not null, kind text not null,
    attempts integer not null, next_attempt_at bigint
  );
  create index emails_by_endpoint on emails (merchant_id, endpoint_id, id);
  create index emails_due on emails (next_attempt_at) where next_attempt_at is not null;
`;
