// test/fixtures has a directory for each version of Payhook, with its workflow histories and databases.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../../src/contract/package.ts';
import { type Api, expectSuccess } from './api.ts';
import { getSqlitePath, runSql } from './installation.ts';
import type { Env } from './payhook.ts';

export const FIXTURES_DIRECTORY = join(import.meta.dirname, '../fixtures');

export const DATABASE_FILES = { sqlite: 'sqlite.db', postgres: 'postgres.sql' };

/** The encryption key of the recorded databases, and limits under which their rows do not expire. */
export const FIXTURE_SETTINGS = {
  PAYHOOK_ENCRYPTION_KEY: btoa('the key of the fixtures, no more'),
  PAYHOOK_RETENTION: '3650d',
  PAYHOOK_SECRET_MAX_AGE: '3650d',
};

const TIME_DEPENDENT_FIELDS = ['secret_age_days', 'previous_expires_at'];

export const getFixturePath = (version: string, ...path: string[]) => join(FIXTURES_DIRECTORY, version, ...path);

export const listRecordedVersions = () => readdirSync(FIXTURES_DIRECTORY).filter((name) => /^\d/.test(name));

/** Runs `assertCompatible`, and appends to its error how to resolve the incompatibility with `version`. */
export async function withCompatibilityHint(version: string, assertCompatible: () => Promise<void>) {
  await assertCompatible().catch((error) => {
    error.message += `\nThis code is incompatible with the state of version ${version}: see docs/reliability.md.`;
    if (version === VERSION) error.message += ' If that version is unreleased, run `npm run fixtures`.';
    throw error;
  });
}

/** Returns the body of the GET response for each of `paths`, without the fields that depend on the current time. */
export async function fetchResponses(operator: Api, paths: string[]) {
  const omitTimeDependent = (name, value) => (TIME_DEPENDENT_FIELDS.includes(name) ? undefined : value);
  const responses = {};
  for (const path of paths) {
    responses[path] = JSON.parse(JSON.stringify(await expectSuccess(operator.get(path)), omitTimeDependent));
  }
  return responses;
}

/** Loads the recorded database of `version` into the empty database of `env`. Returns the recorder's manifest. */
export async function restoreRecordedDatabase(version: string, env: Env) {
  const kind = env.PAYHOOK_DATABASE_URL ? 'postgres' : 'sqlite';
  const databaseFile = getFixturePath(version, DATABASE_FILES[kind]);
  if (kind === 'postgres') await runSql(env, readFileSync(databaseFile, 'utf8'));
  else copyFileSync(databaseFile, getSqlitePath(env));
  // The manifests of 0.1.0 have the key `answers` instead of `responses`.
  const { answers, ...manifest } = JSON.parse(readFileSync(getFixturePath(version, `${kind}.json`), 'utf8'));
  return { responses: answers, ...manifest };
}

/** Points the recorded endpoint to `url`, and makes its retry due. The API would drop its header for a new origin. */
export async function redirectRecordedEndpoint(env: Env, url: string) {
  await runSql(env, `update endpoints set url = '${url}' where merchant_id = 'shop'`);
  await runSql(env, `update deliveries set next_retry_at = 1 where status = 'RETRYING'`);
  await runSql(env, 'update leases set expires_at = 1');
}
