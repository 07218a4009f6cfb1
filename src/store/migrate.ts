import { sql } from 'kysely';
import { DEMO_MERCHANT, type Mode, OPERATOR_MERCHANT } from '../domain/enums.ts';
import type { Queryable, Transaction } from './database.ts';
import { findMetaValue, setMetaValue } from './meta.ts';
import { type DialectSyntax, MIGRATIONS } from './migrations.ts';

/** Keys compare by their bytes on both databases, whatever PostgreSQL's locale is. */
const POSTGRES: DialectSyntax = {
  key: 'text collate "C"',
  bytes: 'bytea',
  clustered: '',
  jsonObject: 'json_build_object',
  hasSequences: true,
};
const SQLITE: DialectSyntax = {
  key: 'text',
  bytes: 'blob',
  clustered: 'without rowid',
  jsonObject: 'json_object',
  hasSequences: false,
};

const MIGRATION_LOCK_ID = 0x7061_7968; // "payh"

export async function hasSchema({ kysely, isPostgres }: Queryable): Promise<boolean> {
  const query = isPostgres
    ? sql`select 1 from pg_class where relname = 'meta' and pg_table_is_visible(oid)`
    : sql`select 1 from sqlite_schema where name = 'meta'`;
  return (await query.execute(kysely)).rows.length > 0;
}

/** PostgreSQL converts text to the database's encoding, and fails for a character that it lacks. */
export async function assertUnicodeSupport({ kysely, isPostgres }: Queryable): Promise<void> {
  if (!isPostgres) return;
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(kysely);
  const encoding = rows[0]?.server_encoding;
  // SQL_ASCII converts nothing, so it returns UTF-8 text unchanged.
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
  throw new Error(
    `The database has the encoding ${encoding}, which cannot store all Unicode text. ` +
      `Use one created with: create database payhook encoding 'UTF8' template template0`,
  );
}

/** Returns the schema version, 0 for an empty database. Other processes wait here until `transaction` ends. */
export async function lockSchema(transaction: Transaction): Promise<number> {
  const { kysely, isPostgres } = transaction;
  if (isPostgres) await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK_ID})`.execute(kysely);
  // Even `create table if not exists` needs the CREATE privilege, which a role does not need on a current schema.
  if (!(await hasSchema(transaction))) {
    await sql`create table meta (name text primary key, value text not null)`.execute(kysely);
  }

  const version = Number((await findMetaValue(transaction, 'schema_version')) ?? 0);
  if (version <= MIGRATIONS.length) return version;
  throw new Error(`The database has schema version ${version}, and this Payhook supports up to ${MIGRATIONS.length}.`);
}

/** Returns the mode of a database of Payhook 0.1.0, which stored none, or undefined if it has no data. */
export async function inferMode({ kysely }: Queryable): Promise<Mode | undefined> {
  const { rows } = await sql<{ mode: Mode | null }>`
    select case
      when exists (select 1 from merchants where id = ${DEMO_MERCHANT} and name = 'Demo shop') then 'test'
      when exists (select 1 from merchants where id != ${OPERATOR_MERCHANT}) or exists (select 1 from endpoints)
        then 'live'
    end as mode`.execute(kysely);
  return rows[0]?.mode ?? undefined;
}

/** Applies the migrations after `version`, which is the result of `lockSchema`. */
export async function migrateSchema(transaction: Transaction, version: number): Promise<void> {
  const { kysely, isPostgres } = transaction;
  if (version === MIGRATIONS.length) return;
  for (const getSql of MIGRATIONS.slice(version)) {
    for (const statement of getSql(isPostgres ? POSTGRES : SQLITE)
      .split(';')
      .slice(0, -1)) {
      await sql.raw(statement).execute(kysely);
    }
  }
  await setMetaValue(transaction, 'schema_version', String(MIGRATIONS.length));
}
