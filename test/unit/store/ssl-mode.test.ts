import pg from 'pg';
import { expect, test } from 'vitest';
import { normalizeSslMode } from '../../../src/store/postgres.ts';

const DATABASE_URL = 'postgres://me:require@db/payhook';

test.for(['prefer', 'require', 'verify-ca'])('sslmode=%s becomes verify-full, at any position in the query', (mode) => {
  for (const query of ['?sslmode=MODE', '?options=a%20b&sslmode=MODE&port=1', '?uselibpqcompat=false&sslmode=MODE']) {
    const url = DATABASE_URL + query;
    expect(normalizeSslMode(url.replace('MODE', mode))).toBe(url.replace('MODE', 'verify-full'));
  }
});

test.for([
  '',
  '?sslmode=disable',
  '?sslmode=no-verify',
  '?sslmode=verify-full',
  '?sslmode=verify-ca&uselibpqcompat=true',
  '?uselibpqcompat=true&sslmode=require',
])('a URL with the query "%s" is unchanged', (query) => {
  expect(normalizeSslMode(DATABASE_URL + query)).toBe(DATABASE_URL + query);
});

test('with sslmode=require, pg uses TLS and overrides no verification default', () => {
  const { ssl } = new pg.Client({ connectionString: normalizeSslMode(`${DATABASE_URL}?sslmode=require`) });
  expect(ssl).toEqual({});
});
