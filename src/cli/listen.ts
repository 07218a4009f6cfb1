import { createHmac } from 'node:crypto';
import type { Event } from '../client/index.ts';
import { validateSubscription } from '../domain/catalogue.ts';
import { changeCredentials } from '../domain/endpoint-credentials.ts';
import { TEST_EVENT_TYPE } from '../domain/enums.ts';
import { isSubscribed } from '../domain/subscription.ts';
import { buildHeaders, DEFAULT_USER_AGENT } from '../signing/request.ts';
import { createApiClient, resolveCredentials, resolveMerchantId } from './connection.ts';
import { type CliContext, createInterruptSignal } from './context.ts';
import { UsageError } from './errors.ts';
import { indentJson } from './format.ts';
import { formatUrlWithoutCredentials, generateLocalId, postToHandler, printHandlerResult } from './handler.ts';
import { type MerchantOption, resolveSecret } from './options.ts';
import type { Output } from './output.ts';

export interface ListenOptions extends MerchantOption {
  forwardTo?: URL;
  events?: string[];
  header?: Record<string, string>;
  secret?: string;
  printSecret?: boolean;
}

export async function runListener(context: CliContext, options: ListenOptions): Promise<void> {
  const { output } = context;
  const client = await createApiClient(context, { merchant: options.merchant });
  const identity = await client.call('GET /v1/me');
  if (identity.mode === 'live')
    throw new UsageError('listen requires a server in sandbox or test mode, and this one is live.');
  const merchant = resolveMerchantId(identity);
  const secret = resolveSecret(context, options) ?? (await deriveSecret(context, merchant));
  if (options.printSecret) return output.printResult(options, { secret }, () => output.printLine(secret));

  const patterns = options.events?.map((pattern) => pattern.toLowerCase()) ?? ['*'];
  validateSubscription((await client.call('GET /v1/event_types', { merchant })).data, patterns);
  const header = Object.fromEntries(changeCredentials({ secret, headers: [] }, { headers: options.header }).headers);
  const { next_cursor: cursor } = await client.call('GET /v1/event_feed', { merchant, query: { cursor: 'now' } });
  const signal = createInterruptSignal(context);
  const forwarding = options.forwardTo ? `, and forwarding to ${formatUrlWithoutCredentials(options.forwardTo)}` : '';
  output.printStderr(
    `Listening for ${options.events ? patterns.join(', ') : 'all events'} of ${merchant}${forwarding}.`,
  );
  output.printStderr(`Ready. The signing secret is ${secret} (Ctrl-C to stop)`, 'green');

  let isDisconnected = false;
  function onRetry({ message }: Error): void {
    if (!isDisconnected) output.printStderr(`${message} Retrying; no event is missed.`, 'yellow');
    isDisconnected = true;
  }
  for await (const { event } of client.feed({ merchant, cursor, signal, onRetry })) {
    isDisconnected = false;
    // A test event belongs to the endpoint that it was sent to.
    if (signal.aborted || event.type === TEST_EVENT_TYPE || !isSubscribed(patterns, event.type)) continue;
    await forwardEvent(output, event, { ...options, secret, header }, signal);
  }
}

/** Derives the secret from the API key and `merchantId`, so that it is stable across runs without being stored. */
async function deriveSecret(context: CliContext, merchantId: string): Promise<string> {
  const { apiKey } = await resolveCredentials(context);
  return `whsec_${createHmac('sha256', apiKey).update(`payhook listen ${merchantId}`).digest('base64')}`;
}

/** Signs `event` as the server would, prints it, and POSTs it to the handler if there is one. */
async function forwardEvent(
  output: Output,
  { id, type, body }: Event,
  { secret, header, forwardTo, json }: ListenOptions & { secret: string },
  signal: AbortSignal,
): Promise<void> {
  const receivedAt = new Date();
  const attempt = {
    eventId: id,
    body,
    secret,
    deliveryId: generateLocalId('dlv'),
    number: 1,
    userAgent: DEFAULT_USER_AGENT,
  };
  const headers = { ...buildHeaders(attempt), ...header };
  if (!json) output.printLine(`${formatLocalTime()}  --> ${type}  ${id}`);
  const result = forwardTo && (await postToHandler(forwardTo, headers, Buffer.from(body), signal));
  if (signal.aborted) return;
  output.printResult({ json }, { event_id: id, type, received_at: receivedAt, headers, body, answer: result }, () => {
    if (forwardTo && result)
      printHandlerResult(output, forwardTo, result, { prefix: `${formatLocalTime()}  <-- ${id}  ` });
    else output.printIndented(indentJson(body));
  });
}

const formatLocalTime = (): string => new Date().toTimeString().slice(0, 8);
