import type { AddressInfo } from 'node:net';
import express, { type ErrorRequestHandler } from 'express';
import { isKnownEvent, VerificationError, verify } from 'payhook/verify';
import { processEvent } from './shop.ts';

const { WEBHOOK_SECRET, WEBHOOK_OLD_SECRET, PORT = '3000' } = process.env;

const app = express();

// The signature covers the exact bytes, so this route comes before any express.json(). Express's default limit of
// 100 kB would reject large events.
app.post('/webhooks', express.raw({ type: 'application/json', limit: '1mb' }), (request, response) => {
  const event = verify({ body: request.body, headers: request.headers, secret: [WEBHOOK_SECRET, WEBHOOK_OLD_SECRET] });

  // Return 200 for webhook.test and unknown types too, because an error status causes retries.
  const outcome = isKnownEvent(event) && event.type !== 'webhook.test' ? processEvent(event) : 'ignored';
  console.log(JSON.stringify({ event_id: event.id, type: event.type, outcome }));
  response.json({ outcome });
});

// Any other error becomes a 500, which Payhook retries.
app.use(((error, _request, response, next) => {
  if (!(error instanceof VerificationError)) return next(error);
  console.warn(JSON.stringify({ error: error.code, message: error.message }));
  response.status(error.status).json({ error: error.code });
}) satisfies ErrorRequestHandler);

const server = app.listen(Number(PORT), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/webhooks`);
});
