import { randomBytes, randomInt } from 'node:crypto';
import type { EventTypeEntry } from './built-in-event-types.ts';

/** Returns the type's example as JSON text, with unique ids so that a handler does not treat it as a duplicate. */
export function generateSampleData({ example, schema }: Pick<EventTypeEntry, 'example' | 'schema'>): string {
  const generatedFields: Record<string, string> = {
    payment_id: `pay_${randomBytes(8).toString('hex')}`,
    merchant_order_id: `order-${randomInt(100_000, 1_000_000)}`,
    tx_hash: randomBytes(32).toString('hex'),
    confirmed_at: new Date().toISOString(),
  };
  // A custom schema may require other formats, so its example is not changed.
  const overrides = Object.entries(generatedFields).filter(([name]) => !schema && typeof example[name] === 'string');
  return JSON.stringify({ ...example, ...Object.fromEntries(overrides) });
}
