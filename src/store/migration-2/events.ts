import type { Migration } from '../migrations.ts';

export const buildEventSql: Migration = ({ key }) => `
  alter table events add column ordering_key ${key};
  alter table events add column traceparent text;
`;
