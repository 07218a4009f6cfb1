import type { Migration } from '../migrations.ts';

export const buildAccessSql: Migration = () => `
  alter table idempotency_keys rename column sealed to encrypted_response;
  alter table api_keys add column scopes text not null default '["read","write"]';
  alter table api_keys add column label text;
  alter table audit_log add column actor_label text;
  alter table audit_log add column details text;
`;
