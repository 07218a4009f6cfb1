import Database from 'better-sqlite3';
import { getSqlitePath, runSql } from '../test/support/installation.ts';
import { query } from '../test/support/postgres.ts';
import { waitUntil } from '../test/support/processes.ts';
import { repeatOperation } from './measure.ts';
import type { Merchant, PayhookProcess } from './payhook-process.ts';
import { buildPaymentEvent, publishEvent } from './requests.ts';

export const SEEDED_DAY_COUNT = 30;
const SMALL_MERCHANT_COUNT = 10;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

export function formatDaysAgo(dayCount: number): string {
  return new Date(Date.now() - dayCount * DAY_MS).toISOString();
}

/** SQL for the ULID of timestamp `at`, with the row number `n` as its random part. */
const SORT_KEY_SQL = `${Array.from({ length: 10 }, (_, index) => {
  return `substr('0123456789abcdefghjkmnpqrstvwxyz', cast(at / ${32 ** (9 - index)} % 32 + 1 as integer), 1)`;
}).join(' || ')} || (1000000000000000 + n)`;

/** Builds the statement that fills the temporary table `seeds` with one row per delivery. */
function buildSeedsTableSql(rowCount: number, largeMerchant: Merchant, smallMerchants: Merchant[]): string {
  const intervalMs = Math.floor((SEEDED_DAY_COUNT * DAY_MS) / rowCount);
  function buildOwnerSql(field: 'id' | 'endpointId'): string {
    const branches = smallMerchants.map(
      (merchant, index) => `when n / 2 % ${smallMerchants.length} = ${index} then '${merchant[field]}'`,
    );
    return `case when n % 2 = 0 then '${largeMerchant[field]}' ${branches.join(' ')} end`;
  }
  return `
    create temporary table seeds as
    with recursive numbers (n) as (
      select cast(0 as bigint) union all select n + 1 from numbers where n < ${rowCount - 1}
    )
    select n, at, ${SORT_KEY_SQL} as sort_key,
      ${buildOwnerSql('id')} as merchant_id, ${buildOwnerSql('endpointId')} as endpoint_id,
      case when n % 100 = 2 then 'payment.refunded' else 'payment.succeeded' end as type,
      case when n % 100 in (4, 5) then 500 else 200 end as code
    from (select n, ${Date.now() - rowCount * intervalMs} + n * ${intervalMs} as at from numbers) as timestamps`;
}

/** Returns, by table, the SQL expressions over `seeds` for the columns that differ between rows. */
function buildColumnExpressions(isPostgres: boolean): Record<string, Record<string, string>> {
  const eventId = `'evt_' || seeds.sort_key`;
  const deliveryId = `'dlv_' || seeds.sort_key`;
  const body = `'{"id":"' || ${eventId} || '","type":"' || seeds.type || '","data":{"payment_id":"pay_' || n || '","amount":"149.90"}}'`;
  const shared = {
    merchant_id: 'seeds.merchant_id',
    payment_id: `'pay_' || n`,
    merchant_order_id: `'order-' || n`,
    created_at: 'seeds.at',
    at: 'seeds.at',
    response_code: 'code',
  };
  return {
    events: {
      ...shared,
      id: eventId,
      sort_key: 'seeds.sort_key',
      type: 'seeds.type',
      occurred_at: 'seeds.at',
      body: `cast(${body} as ${isPostgres ? 'bytea' : 'blob'})`,
    },
    deliveries: {
      ...shared,
      id: deliveryId,
      endpoint_id: 'seeds.endpoint_id',
      event_id: eventId,
      event_type: 'seeds.type',
      status: `case when code = 200 then 'SUCCESS' else 'FAILED' end`,
      stop_reason: `case when code = 500 then 'exhausted' end`,
      last_attempt_at: 'seeds.at',
      delivered_at: 'case when code = 200 then seeds.at end',
      stopped_at: 'case when code = 500 then seeds.at end',
    },
    attempts: { ...shared, delivery_id: deliveryId, endpoint_id: 'seeds.endpoint_id' },
    audit_log: { ...shared, id: `'aud_' || seeds.sort_key`, action: `'delivery.replayed'`, target_id: deliveryId },
  };
}

/**
 * Builds the statements that insert the rows of `seeds`. Columns without an expression are copied from a row that
 * Payhook wrote, so the statements fit the schema version of whichever build is measured.
 */
async function buildInsertStatements({ env }: PayhookProcess): Promise<string[]> {
  const isPostgres = Boolean(env.PAYHOOK_DATABASE_URL);
  const statements: string[] = [];
  for (const [table, expressions] of Object.entries(buildColumnExpressions(isPostgres))) {
    const [templateRow] = (await runSql(env, `select * from ${table} limit 1`)) as object[];
    const values = Object.keys(templateRow).map((column) => expressions[column] ?? `template."${column}"`);
    statements.push(
      `create temporary table ${table}_template as select * from ${table} limit 1`,
      `insert into ${table} select ${values.join(', ')} from seeds cross join ${table}_template as template
      ${table === 'audit_log' ? 'where n % 10 = 0' : ''}`,
    );
  }

  const [{ value: schemaVersion }] = (await runSql(env, `select value from meta where name = 'schema_version'`)) as {
    value: string;
  }[];
  const hourlyStatsTable = schemaVersion === '1' ? 'endpoint_hours' : 'endpoint_hourly_stats';
  statements.push(`
    insert into ${hourlyStatsTable} (endpoint_id, hour, successes, failures, total_ms)
    select endpoint_id, at - at % ${HOUR_MS}, count(*), 0, 40 * count(*) from seeds
    where at > ${Date.now() - 6 * DAY_MS} group by 1, 2`);
  if (schemaVersion !== '1') {
    statements.push(
      'insert into delivered_events select sort_key, merchant_id, type from seeds where code = 200',
      'insert into undelivered_events select sort_key, merchant_id, type from seeds where code = 500',
    );
  }
  return statements;
}

async function executeStatements({ env }: PayhookProcess, statements: string[]): Promise<void> {
  const script = statements.join(';\n');
  if (env.PAYHOOK_DATABASE_URL) {
    await query(env.PAYHOOK_DATABASE_URL, script);
    // Otherwise autovacuum would start a minute later, during a measurement.
    await query(env.PAYHOOK_DATABASE_URL, 'vacuum analyze');
  } else {
    new Database(getSqlitePath(env)).exec(`pragma cache_size = -500000; begin; ${script}; commit`).close();
  }
}

/**
 * Inserts `deliveryCount` terminal deliveries with SQL, since delivering a million would take hours. Half belong to
 * the returned `merchant`. One in 50 is `FAILED`, and one in 100 is a refund. For each 100, it adds an idle merchant.
 */
export async function seedHistory(payhook: PayhookProcess, endpointUrl: string, deliveryCount: number) {
  const templateMerchant = await payhook.createMerchant(endpointUrl);
  await publishEvent(payhook, buildPaymentEvent(templateMerchant.id));
  await waitUntil('the template delivery', async () => (await templateMerchant.listDeliveries('status=SUCCESS'))[0]);

  const merchant = await payhook.createMerchant(endpointUrl, { rate_limit: 1 });
  const smallMerchants = await repeatOperation(SMALL_MERCHANT_COUNT, 1, () => payhook.createMerchant(endpointUrl));
  await repeatOperation(deliveryCount / 100, 8, () => payhook.createMerchant(endpointUrl));
  await payhook.stopProcess();
  await executeStatements(payhook, [
    buildSeedsTableSql(deliveryCount, merchant, smallMerchants),
    ...(await buildInsertStatements(payhook)),
  ]);
  await payhook.startProcess();

  const [delivery] = await merchant.listDeliveries(`until=${formatDaysAgo(SEEDED_DAY_COUNT / 2)}`);
  const unusedEndpointId = await merchant.addEndpoint({ events: ['payment.expired'] });
  return { payhook, deliveryCount, merchant, unusedEndpointId, delivery };
}

export type SeededHistory = Awaited<ReturnType<typeof seedHistory>>;
