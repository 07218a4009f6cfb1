import Database from 'better-sqlite3';
import type { PaymentEvent } from 'payhook/verify';

const db = new Database(process.env.WEBHOOK_STORE ?? 'shop.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS handled_events (id TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, status TEXT NOT NULL, as_of TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, task TEXT NOT NULL, payment_id TEXT NOT NULL);
`);

const insertHandledEvent = db.prepare('INSERT INTO handled_events (id) VALUES (?) ON CONFLICT DO NOTHING');
const enqueueJob = db.prepare('INSERT INTO jobs (task, payment_id) VALUES (?, ?)');

// Events arrive in any order, so an older one must not overwrite a newer one.
const upsertPayment = db.prepare(`
  INSERT INTO payments (id, status, as_of) VALUES (?, ?, ?)
  ON CONFLICT (id) DO UPDATE SET status = excluded.status, as_of = excluded.as_of WHERE excluded.as_of >= payments.as_of
`);

/**
 * Processes `event` idempotently: its id and its side effects commit in one transaction. After a rollback, the retry
 * processes the event again. If only the response is lost, the retry finds the id and changes nothing.
 */
export const processEvent = db.transaction((event: PaymentEvent) => {
  const paymentId = event.data.payment_id;
  if (typeof paymentId !== 'string') return 'ignored';
  if (insertHandledEvent.run(event.id).changes === 0) return 'duplicate';

  const { status, task } = getPaymentUpdate(event);
  const isLatest = upsertPayment.run(paymentId, status, event.occurred_at).changes > 0;
  // Slow tasks run in a background job, so that the response is sent within the request timeout.
  if (task && isLatest) enqueueJob.run(task, paymentId);
  return 'accepted';
});

// Without a `default`, a missing payment type is a compile error.
function getPaymentUpdate(event: PaymentEvent): { status: string; task?: string } {
  switch (event.type) {
    case 'payment.paid':
      return { status: 'funded' };
    case 'payment.succeeded':
      return { status: 'complete', task: 'ship' };
    case 'payment.underpaid':
      return { status: 'on_hold', task: 'request_remaining_amount' };
    case 'payment.failed':
    case 'payment.expired':
      return { status: 'unpaid' };
    case 'payment.refunded':
    case 'payment.reversed':
      return { status: 'returned', task: 'review' };
  }
}
