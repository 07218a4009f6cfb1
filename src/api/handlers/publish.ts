import type { NewEvent } from '../../contract/events.ts';
import { isStorable } from '../../contract/fields.ts';
import { listEventTypes, validateEvent } from '../../domain/catalogue.ts';
import { OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { NotFoundError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import { generateSampleData } from '../../domain/sample-data.ts';
import { recordAuditEntry } from '../../services/audit.ts';
import type { TransactionContext } from '../../services/context.ts';
import type { EventInput } from '../../services/event-builder.ts';
import { type PublishResult, publishEvents } from '../../services/publish.ts';
import { ApiError } from '../api-error.ts';
import type { ApiDependencies, Handlers, RequestContext } from '../context.ts';
import { type EventSource, parseJson } from '../json.ts';
import { serializeDeliveryRef } from '../serializers/deliveries.ts';

const serializeResult = ({ event, deliveries }: PublishResult) => ({
  id: event.id,
  deliveries: deliveries.map(serializeDeliveryRef),
});

/** Any JSON object is valid data, so a value that cannot be searched for is only omitted from the index. */
function parseSearchKey(json = 'null'): string | undefined {
  const isNumber = /^[-\d]/.test(json);
  if (!isNumber && !json.startsWith('"')) return undefined;
  const text: string = isNumber ? json : JSON.parse(json);
  return text.length <= LIMITS.searchKeyLength && isStorable(text) ? text.trim() : undefined;
}

export type PublishRoute = 'POST /v1/events' | 'POST /v1/events/batch' | 'POST /v1/sample_events';

export function createPublishHandlers({ settings, metrics }: ApiDependencies): Handlers<PublishRoute> {
  function toEventInput(
    { scope, eventSources, traceparent }: RequestContext,
    event: NewEvent,
    index?: number,
  ): EventInput {
    const fieldPrefix = index === undefined ? '' : `events[${index}].`;
    const { id, type, merchant_id: merchantId, occurred_at: occurredAt, ordering_key: orderingKey } = event;
    if (merchantId === OPERATOR_MERCHANT || (scope !== null && merchantId !== scope)) {
      throw new NotFoundError('merchant', { param: `${fieldPrefix}merchant_id`, id: merchantId });
    }
    const source = eventSources[index ?? 0] as EventSource;
    const data = source.data as string;
    const lazyEvent = {
      type,
      /** Read only if the type has a schema. */
      get data() {
        return JSON.parse(data);
      },
    };
    validateEvent(settings.catalogue, lazyEvent, fieldPrefix);

    const [paymentId, merchantOrderId] = [source.payment_id, source.merchant_order_id].map((json) =>
      parseSearchKey(json),
    );
    return {
      id,
      merchantId,
      type,
      occurredAt,
      data,
      paymentId,
      merchantOrderId,
      orderingKey,
      traceparent,
      fieldPrefix,
    };
  }

  async function acceptEvents(
    { context, setOwnerMerchant }: RequestContext<TransactionContext>,
    inputs: EventInput[],
  ): Promise<PublishResult[]> {
    const results = await publishEvents(context, inputs);
    const [merchantId, otherMerchantId] = new Set(inputs.map((input) => input.merchantId));
    if (merchantId && !otherMerchantId) setOwnerMerchant(merchantId);
    context.transaction.afterCommit(() =>
      metrics.eventsAccepted.inc(results.filter(({ isDuplicate }) => !isDuplicate).length),
    );
    return results;
  }

  return {
    async 'POST /v1/events'(request) {
      const [result] = (await acceptEvents(request, [toEventInput(request, request.body)])) as [PublishResult];
      if (result.isDuplicate) request.markUnchanged();
      return serializeResult(result);
    },

    async 'POST /v1/sample_events'(request) {
      const { context, scope, body, eventSources } = request;
      if (settings.mode === 'live') {
        throw new ApiError(
          403,
          'live_mode',
          'Sample events need a sandbox or test server, since a receiver would process them as real payments.',
        );
      }
      const eventType = listEventTypes(settings.catalogue, scope).find(({ name }) => name === body.type);
      // An unknown type has no example, and is rejected below.
      const sources = body.data
        ? eventSources
        : parseJson(`{"data":${eventType ? generateSampleData(eventType) : '{}'}}`, 'sample').eventSources;
      const input = toEventInput({ ...request, eventSources: sources }, { ...body, merchant_id: scope, data: {} });
      const [result] = (await acceptEvents(request, [input])) as [PublishResult];
      if (result.isDuplicate) request.markUnchanged();
      else
        await recordAuditEntry(context, { merchantId: scope, action: 'event.sample_sent', targetId: result.event.id });
      return serializeResult(result);
    },

    async 'POST /v1/events/batch'(request) {
      const inputs = request.body.events.map((event, index) => toEventInput(request, event, index));
      return { data: (await acceptEvents(request, inputs)).map(serializeResult) };
    },
  };
}
