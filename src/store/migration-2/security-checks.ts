import type { Migration } from '../migrations.ts';

export const buildSecurityCheckSql: Migration = ({ key }) => `
  create table security_checks (
    id ${key} primary key, merchant_id ${key} not null, endpoint_id ${key} not null, status ${key} not null,
    response_codes text not null, created_at bigint not null
  );
  create index security_checks_by_merchant on security_checks (merchant_id, endpoint_id, id);
  create index security_checks_running on security_checks (id) where status = 'running';
`;
