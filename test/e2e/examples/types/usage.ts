// Type-checked but never executed. Each `@ts-expect-error` fails the compilation if its line has no error.
import type { IncomingMessage } from 'node:http';
import { isKnownEvent, type KnownEvent, verify, type WebhookEvent } from 'payhook/verify';

const secret = process.env.WEBHOOK_SECRET;

export const verifyNodeRequest = ({ headers }: IncomingMessage, body: Buffer) => verify({ body, headers, secret });

export const verifyFetchRequest = async (request: Request) =>
  verify({ body: await request.arrayBuffer(), headers: request.headers, secret: [secret, undefined] });

// @ts-expect-error A parsed body cannot be verified.
export const verifyParsedBody = () => verify({ body: { id: 'evt_1' }, headers: {}, secret });

// @ts-expect-error The type may be unknown to this library.
export const unnarrowedEvent: KnownEvent = verify({ body: '', headers: {}, secret });

export function switchExhaustively(event: WebhookEvent): string | undefined {
  if (!isKnownEvent(event)) return event.type === 'payout.sent' ? event.id : undefined;
  switch (event.type) {
    case 'payment.succeeded':
    case 'payment.failed':
    case 'payment.expired':
    case 'payment.refunded':
    case 'payment.paid':
    case 'payment.reversed':
    case 'payment.underpaid':
      return event.data.amount;
    case 'webhook.test':
      // @ts-expect-error A test event has no payment fields.
      return event.data.amount;
    default:
      return event satisfies never;
  }
}

export function switchNonExhaustively(event: KnownEvent) {
  switch (event.type) {
    // @ts-expect-error The name is misspelt.
    case 'payment.suceeded':
    case 'payment.failed':
      return;
    default:
      // @ts-expect-error Some types have no case.
      event satisfies never;
  }
}
