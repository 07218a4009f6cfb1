import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { sql } from 'kysely';
import { readDatabase } from '../../../src/main/settings/index.ts';
import { createDatabase } from '../../../src/store/database.ts';
import { type Api, expectSuccess } from '../../support/api.ts';
import type { Env } from '../../support/payhook.ts';

export const DAY_MS = 24 * 3600_000;
export const KIB = 1024;
export const MIB = KIB * KIB;

/** Returns the pattern of an error response, for `toMatchObject`. */
export const expectedError = (
  status: number,
  error: { code?: string; param?: string | null; message?: unknown } = {},
) => ({
  status,
  body: { error },
});

export const listIds = (items: { id: string }[]) => items.map(({ id }) => id);

export const buildList = <Item>(count: number, buildItem: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => buildItem(index));

export const buildEvent = (merchant: { id: string }, fields = {}) => ({
  merchant_id: merchant.id,
  type: 'payment.succeeded',
  data: {},
  ...fields,
});

/** Follows `next_cursor`, and yields the response of each page. */
export async function* fetchPages(api: Api, path: string, query: Record<string, string | number> = {}) {
  for (let cursor: string | null | undefined; cursor !== null;) {
    const request = api.get(`${path}?${new URLSearchParams({ ...query, ...(cursor && { cursor }) })}`);
    cursor = (await expectSuccess(request)).next_cursor;
    yield request;
  }
}

export const listAll = async (api: Api, path: string, query?: Record<string, string | number>) =>
  (await Array.fromAsync(fetchPages(api, path, query))).flatMap(({ body }) => body.data);

/** Returns the number of rows of `merchant` in each of `tables`. */
export function countRows(payhook, merchant: { id: string }, tables: string[]) {
  const { kysely } = payhook.application.context.database;
  const selectRows = (table) => kysely.selectFrom(table).select('merchant_id').where('merchant_id', '=', merchant.id);
  return Promise.all(tables.map(async (table) => (await selectRows(table).execute()).length));
}

/** Returns every value in every table, as text. */
export async function dumpTables(env: Env): Promise<string> {
  await using database = createDatabase(readDatabase(env), 1);
  const { kysely } = database;
  const tables = await kysely.introspection.getTables();
  const results = await Promise.all(
    tables.map(({ name }) => sql<object>`select * from ${sql.id(name)}`.execute(kysely)),
  );
  return results.flatMap(({ rows }) => rows.flatMap(Object.values)).join('\n');
}

/** Returns `dumpTables` and, for SQLite, every byte of the database's files. */
export async function dumpDatabase(env: Env): Promise<string> {
  const location = readDatabase(env);
  const files = location.kind === 'sqlite' ? [location.file, `${location.file}-wal`].filter(existsSync) : [];
  return [await dumpTables(env), ...files.map((file) => readFileSync(file, 'latin1'))].join('\n');
}

/** Returns a unique string for `findLeaks` to search for. */
export const createCanary = (name: string) => `${name}-${randomBytes(8).toString('hex')}`;

/** Returns the `values` that occur in `text`, as plain text, base64 or hex. */
export const findLeaks = (text: string, values: string[]) =>
  values.filter((value) =>
    (['utf8', 'base64url', 'base64', 'hex'] as const).some((encoding) =>
      text.includes(Buffer.from(value).toString(encoding)),
    ),
  );

export const ENDPOINTS = '/v1/webhook_endpoints';

/** Sends a test event, and returns the request that the receiver got. */
export async function sendTestEvent(merchant, endpoint, receiver) {
  const { delivery_id } = await expectSuccess(merchant.post(`${ENDPOINTS}/${endpoint.id}/test`));
  await merchant.waitForDelivery(delivery_id, 'SUCCESS');
  return receiver.requests.find(({ headers }) => headers['x-pgw-delivery-id'] === delivery_id);
}
