import { Plus, Webhook } from 'lucide-preact';
import type { Endpoint } from '../../../client/index.ts';
import { HEALTH_STATES } from '../../../domain/enums.ts';
import { NO_POLLING, useApiQuery } from '../../state/api.ts';
import { buildCurrentHref, buildHref, currentRoute, navigate } from '../../state/navigation.ts';
import { canWrite, isAllMerchantsScope } from '../../state/session.ts';
import { formatMilliseconds, formatPercent } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { CopyableId } from '../../ui/copy.tsx';
import { EmptyState } from '../../ui/feedback.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { SegmentedControl } from '../../ui/segmented-control.tsx';
import { type Column, getPageQuery, PagedTable, RowLink } from '../../ui/table.tsx';
import { HealthBadge } from '../badges.tsx';
import { getMerchantColumn } from '../merchant-link.tsx';
import { FirstRunGuide } from './first-run-guide.tsx';

/** A disabled endpoint keeps its last health, but is listed only as disabled. */
export function buildStateQuery(state: string | undefined): { health?: string; enabled?: boolean; paused?: boolean } {
  if (state === 'disabled') return { enabled: false };
  if (state === 'paused') return { paused: true };
  return state ? { health: state, enabled: true } : {};
}

export function Endpoints() {
  const text = getText().endpoints;
  const { health } = currentRoute.value.params;
  const endpoints = useApiQuery('GET /v1/webhook_endpoints', {
    query: { ...buildStateQuery(health), ...getPageQuery() },
  });
  const addButton = canWrite.value && !isAllMerchantsScope.value && (
    <a class="button primary" href={buildHref('/endpoints/new')}>
      <Plus />
      {text.add}
    </a>
  );
  const [title, hint] = health ? [text.noMatches] : [text.empty, addButton ? text.emptyHint : text.selectMerchant];

  return (
    <Page title={text.title} subtitle={text.subtitle} actions={addButton}>
      {addButton && <FirstRunGuide />}
      <Card>
        <div class="filters">
          <SegmentedControl<string | undefined>
            value={health}
            onChange={(health) => navigate(buildCurrentHref({ health, cursor: undefined }))}
            options={[
              [undefined, text.all],
              ...HEALTH_STATES.map((state): [string, string] => [state, getText().health[state]]),
              ['paused', text.paused],
              ['disabled', text.disabled],
            ]}
          />
        </div>
        <PagedTable
          query={endpoints}
          columns={getEndpointColumns()}
          empty={<EmptyState icon={Webhook} title={title} hint={hint} />}
        />
      </Card>
      <EgressAddresses />
    </Page>
  );
}

export const getEndpointColumns = (): (Column<Endpoint> | false)[] => [
  {
    header: getText().fields.endpoint,
    priority: 'primary',
    renderCell: ({ id, url, description }) => (
      <RowLink href={buildHref(`/endpoints/${id}`)} name={url} detail={description} />
    ),
  },
  { header: getText().fields.status, renderCell: (endpoint) => <HealthBadge endpoint={endpoint} /> },
  getMerchantColumn() || {
    header: getText().events.title,
    priority: 'secondary',
    renderCell: ({ events }) => <Subscriptions events={events} maxCount={1} />,
  },
  { header: getText().endpoint.successRate, renderCell: ({ health }) => formatPercent(health.success_rate) },
  {
    header: getText().endpoint.p95,
    priority: 'secondary',
    renderCell: ({ health }) => formatMilliseconds(health.p95_response_time_ms),
  },
];

export function Subscriptions({ events, maxCount = events.length }: { events: string[]; maxCount?: number }) {
  return (
    <span class="tags">
      {events.slice(0, maxCount).map((name) => (
        <span key={name} class="badge neutral">
          {name === '*' ? getText().editor.allEvents : name}
        </span>
      ))}
      {events.length > maxCount && `+${events.length - maxCount}`}
    </span>
  );
}

function EgressAddresses() {
  const addresses = useApiQuery('GET /v1/egress_ips', {}, NO_POLLING).data?.data;
  if (!addresses?.length) return null;
  return (
    <p class="tags hint">
      {getText().endpoints.egressAddresses}
      {addresses.map((address) => (
        <CopyableId key={address} value={address} />
      ))}
    </p>
  );
}
