// Records a payment and its webhook event in one transaction, so that a crash keeps both or neither.
// Usage: DATABASE_URL=postgres://… node record-payment.ts MERCHANT_ID AMOUNT
import { randomUUID } from 'node:crypto';
import pg from 'pg';

const [merchantId = 'demo', amount = '149.90'] = process.argv.slice(2);
const paymentId = `pay_${randomUUID()}`;
const database = new pg.Client(process.env.DATABASE_URL);
await database.connect();
await database.query('create table if not exists payments (id text primary key, merchant_id text, amount numeric)');

await database.query('begin');
await database.query('insert into payments values ($1, $2, $3)', [paymentId, merchantId, amount]);
await database.query('insert into payhook_outbox (event_id, merchant_id, type, data) values ($1, $2, $3, $4)', [
  `evt_${randomUUID()}`,
  merchantId,
  'payment.succeeded',
  JSON.stringify({ payment_id: paymentId, amount, currency: 'USDT' }),
]);
await database.query('commit');

await database.end();
console.log(paymentId);
