import { CalendarRange, SearchX } from 'lucide-preact';
import type { TargetedEvent } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { DELIVERY_STATUSES } from '../../domain/enums.ts';
import { NO_POLLING, useApiQuery } from '../state/api.ts';
import { buildCurrentHref, buildHref, currentRoute, navigate, type QueryParams } from '../state/navigation.ts';
import { fromLocalEndInput, fromLocalInput, toLocalInput } from '../text/format.ts';
import { getText } from '../text/index.ts';
import { EmptyState } from '../ui/feedback.tsx';
import { createSubmitHandler, DATETIME_INPUT_PROPS, Field, type FormValues } from '../ui/form.tsx';

/** The search box sets the first. A link can have one of the others. */
const SEARCH_FIELDS = ['search', 'merchant_order_id', 'payment_id', 'event_id'] as const;
const EVENT_FILTERS = [...SEARCH_FIELDS, 'event_type', 'since', 'until'] as const;
const FILTERS = [...EVENT_FILTERS, 'status', 'delivered'] as const;

const NO_FILTERS: QueryParams = Object.fromEntries([...FILTERS, 'cursor'].map((name) => [name, undefined]));

const pickQueryParams = (names: readonly string[]) =>
  Object.fromEntries(names.map((name) => [name, currentRoute.value.params[name]]));

// A filter has the same name in the URL as in the API.
export const getEventFilters = (): QueryParams => pickQueryParams([...EVENT_FILTERS, 'delivered']);
export const getDeliveryFilters = (): QueryParams => pickQueryParams([...EVENT_FILTERS, 'status']);
export const hasActiveFilters = (): boolean => Object.values(pickQueryParams(FILTERS)).some(Boolean);

function applyFilters({ search, since, until, ...selectValues }: FormValues): void {
  const filters = {
    ...selectValues,
    search,
    since: fromLocalInput(since),
    until: fromLocalEndInput(until),
  };
  // A delivery id, as found in a receiver's log, opens that delivery directly.
  navigate(
    /^dlv_\w{26}$/.test(search ?? '')
      ? buildHref(`/deliveries/${search}`)
      : buildCurrentHref({ ...NO_FILTERS, ...filters }),
  );
}

const submitForm = (event: TargetedEvent<HTMLSelectElement>) => event.currentTarget.form?.requestSubmit();

export function Filters({ withStatus }: { withStatus?: boolean }) {
  const text = getText().filters;
  const { params } = currentRoute.value;
  const catalogue = useApiQuery('GET /v1/event_types', {}, NO_POLLING).data?.data ?? [];
  const eventTypes = new Set([...catalogue.map(({ name }) => name), params.event_type].filter(Boolean));

  const [isTimeRangeExpanded, setIsTimeRangeExpanded] = useState(false);
  const hasTimeRange = Boolean(params.since || params.until);

  // The inputs are uncontrolled, so polling does not overwrite typed text. They are reset when the URL changes.
  const formRef = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const searchField = SEARCH_FIELDS.find((name) => params[name]);
    const values = {
      search: searchField && params[searchField],
      status: params.status?.toUpperCase(),
      delivered: params.delivered,
      event_type: params.event_type,
      since: toLocalInput(params.since),
      until: toLocalInput(params.until),
    };
    for (const [name, value = ''] of Object.entries(values)) {
      const field = formRef.current?.elements.namedItem(name) as HTMLInputElement | null;
      if (field) field.value = value;
    }
  }, [params]);

  return (
    <form ref={formRef} class="filters" onSubmit={createSubmitHandler(applyFilters)}>
      <div class="search">
        <input name="search" type="search" aria-label={getText().common.search} placeholder={text.placeholder} />
      </div>
      {withStatus && (
        <select name="status" aria-label={getText().fields.status} onChange={submitForm}>
          <option value="">{text.anyStatus}</option>
          {DELIVERY_STATUSES.map((status) => (
            <option key={status} value={status}>
              {getText().status[status]}
            </option>
          ))}
        </select>
      )}
      {!withStatus && (
        <select name="delivered" aria-label={getText().fields.status} onChange={submitForm}>
          <option value="">{text.anyStatus}</option>
          <option value="false">{text.undelivered}</option>
          <option value="true">{getText().status.SUCCESS}</option>
        </select>
      )}
      <select name="event_type" aria-label={getText().fields.event_type} onChange={submitForm}>
        <option value="">{text.anyType}</option>
        {[...eventTypes].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <div class="actions">
        {!hasTimeRange && (
          <button
            type="button"
            aria-expanded={isTimeRangeExpanded}
            onClick={() => setIsTimeRangeExpanded(!isTimeRangeExpanded)}
          >
            <CalendarRange />
            {text.timeRange}
          </button>
        )}
        <button type="submit">{getText().common.search}</button>
        {hasActiveFilters() && <a href={buildCurrentHref(NO_FILTERS)}>{text.clear}</a>}
      </div>
      {(hasTimeRange || isTimeRangeExpanded) && (
        <div class="time-range">
          <Field label={getText().fields.since} name="since" {...DATETIME_INPUT_PROPS} />
          <Field label={getText().fields.until} name="until" {...DATETIME_INPUT_PROPS} />
        </div>
      )}
    </form>
  );
}

export function NoMatches() {
  return <EmptyState icon={SearchX} title={getText().filters.noMatches} hint={getText().filters.noMatchesHint} />;
}
