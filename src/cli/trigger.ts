import { closest } from 'fastest-levenshtein';
import type { EventType } from '../client/index.ts';
import { OPERATIONAL_EVENTS, PAYMENT_EVENTS, TEST_EVENT } from '../domain/built-in-event-types.ts';
import { TEST_EVENT_TYPE } from '../domain/enums.ts';
import { generateSampleData } from '../domain/sample-data.ts';
import { buildBody, buildHeaders, DEFAULT_USER_AGENT } from '../signing/request.ts';
import { reportAttempts, type WaitOption } from './attempts.ts';
import { createApiClient, resolveMerchantId } from './connection.ts';
import type { CliContext } from './context.ts';
import { EXIT_CODES, UsageError } from './errors.ts';
import { generateLocalId, isSuccessResult, postToHandler, printHandlerResult } from './handler.ts';
import { resolveSecret } from './options.ts';
import { applyAssignment, assertJsonObject } from './sample-data.ts';

export interface TriggerOptions extends WaitOption {
  merchant?: string;
  id?: string;
  data?: string;
  encoding: string;
  set?: string[];
  to?: URL;
  secret?: string;
}

export async function triggerEvent(context: CliContext, type: string, options: TriggerOptions): Promise<void> {
  if (options.to) return sendToHandler(context, type, options.to, options);
  if (options.secret !== undefined) throw new UsageError('--secret requires --to.');
  return publishSample(context, type, options);
}

async function buildEventData(
  context: CliContext,
  eventType: Pick<EventType, 'example' | 'schema'> | undefined,
  { data: dataPath, encoding, set: assignments = [] }: TriggerOptions,
): Promise<string> {
  if (dataPath === undefined) {
    return assignments.reduce(applyAssignment, eventType ? generateSampleData(eventType) : '{}');
  }
  const { readInputText } = await import('./input.ts');
  const text = await readInputText(context, dataPath, encoding);
  assertJsonObject(text, dataPath);
  return assignments.reduce(applyAssignment, text.trim());
}

async function publishSample(context: CliContext, type: string, options: TriggerOptions): Promise<void> {
  const { output } = context;
  const client = await createApiClient(context, { merchant: options.merchant });
  const identity = await client.call('GET /v1/me');
  if (identity.mode === 'live') {
    throw new UsageError(
      'The server is in live mode, where a merchant would process a sample as a real payment. ' +
        'Use `payhook endpoints test`, or --to.',
    );
  }
  if (type === TEST_EVENT_TYPE) throw new UsageError(`To send ${type}, use \`payhook endpoints test\`, or --to.`);

  const merchantId = resolveMerchantId(identity);
  const catalogue = await client.call('GET /v1/event_types', { merchant: merchantId });
  // The server rejects an unknown type, and suggests the closest one.
  const eventType = catalogue.data.find(({ name }) => name === type);
  const data = await buildEventData(context, eventType, options);
  const envelope = JSON.stringify({ type, id: options.id });
  const event = await client.call('POST /v1/sample_events', {
    merchant: merchantId,
    body: `${envelope.slice(0, -1)},"data":${data}}`,
  });

  if (!options.json) output.printLine(`Published ${type} as ${event.id} for ${merchantId}.`);
  if (event.deliveries.length === 0) {
    output.printStderr('No endpoint subscribes to this event. A running `payhook listen` receives it.', 'dim');
  }
  await reportAttempts(context, client, options, event.id, event.deliveries);
}

async function sendToHandler(context: CliContext, type: string, url: URL, options: TriggerOptions): Promise<void> {
  const { process, output } = context;
  const secret = resolveSecret(context, options);
  if (!secret) throw new UsageError('--to requires the handler’s secret, in --secret or WEBHOOK_SECRET.');
  const builtInTypes = [...PAYMENT_EVENTS, ...OPERATIONAL_EVENTS, TEST_EVENT];
  const eventType = builtInTypes.find(({ name }) => name === type);
  if (!eventType && options.data === undefined) {
    const typeNames = builtInTypes.map(({ name }) => name);
    throw new UsageError(
      `${type} has no sample: did you mean ${closest(type, typeNames)}? Other types require --data.`,
    );
  }

  const eventId = options.id?.trim() || generateLocalId('evt');
  const data = await buildEventData(context, eventType, options);
  const body = buildBody({ id: eventId, type, occurredAt: Date.now(), data });
  const attempt = {
    eventId,
    body,
    secret,
    deliveryId: generateLocalId('dlv'),
    number: 1,
    userAgent: DEFAULT_USER_AGENT,
  };
  const headers = buildHeaders(attempt);
  const result = await postToHandler(url, headers, body);

  output.printResult(options, { event_id: eventId, headers, body: body.toString(), answer: result }, () => {
    output.printLine(`Sent ${type} as ${eventId}.`);
    printHandlerResult(output, url, result, { includeSuccessBody: true });
  });
  if (!isSuccessResult(result)) process.exitCode = EXIT_CODES.failed;
}
