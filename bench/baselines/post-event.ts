import { generateSecret, sign } from '../../src/signing/sign.ts';

const secret = generateSecret();

/** Signs `event`, POSTs it to `url` with `fetch`, and returns the status code. */
export async function postEvent(url: string, event: { id: string }): Promise<number> {
  const body = JSON.stringify(event);
  const response = await fetch(url, { method: 'POST', body, headers: sign({ eventId: event.id, body, secret }) });
  await response.text();
  return response.status;
}
