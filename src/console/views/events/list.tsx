import { Zap } from 'lucide-preact';
import type { Event } from '../../../client/index.ts';
import { DELIVERY_STATUSES } from '../../../domain/enums.ts';
import { useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { EMPTY_VALUE } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { EmptyState } from '../../ui/feedback.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { getPageQuery, PagedTable, RowLink, TruncatedText } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { StatusBadge } from '../badges.tsx';
import { Filters, getEventFilters, hasActiveFilters, NoMatches } from '../filters.tsx';
import { getMerchantColumn } from '../merchant-link.tsx';
import { EventListActions } from './actions.tsx';

export function Events() {
  const text = getText().events;
  const events = useApiQuery('GET /v1/events', { query: { ...getEventFilters(), ...getPageQuery() } });
  return (
    <Page title={text.title} subtitle={text.subtitle} actions={<EventListActions />}>
      <Card>
        <Filters />
        <PagedTable
          query={events}
          empty={
            hasActiveFilters() ? <NoMatches /> : <EmptyState icon={Zap} title={text.empty} hint={text.emptyHint} />
          }
          columns={[
            {
              header: getText().fields.event,
              priority: 'primary',
              renderCell: ({ id, type }) => (
                <RowLink href={buildHref(`/events/${id}`)} name={type} detail={<code>{id}</code>} />
              ),
            },
            { header: getText().deliveries.title, renderCell: (event) => <DeliveryStatuses event={event} /> },
            getMerchantColumn(),
            {
              header: getText().fields.merchant_order_id,
              renderCell: ({ merchant_order_id }) => <TruncatedText text={merchant_order_id ?? EMPTY_VALUE} />,
            },
            { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
          ]}
        />
      </Card>
    </Page>
  );
}

function DeliveryStatuses({ event: { deliveries } }: { event: Event }) {
  const statuses = DELIVERY_STATUSES.filter((status) => deliveries.some((delivery) => delivery.status === status));
  if (statuses.length === 0) return <>{getText().events.noDeliveries}</>;
  return (
    <span class="tags">
      {statuses.map((status) => (
        <StatusBadge key={status} status={status} />
      ))}
    </span>
  );
}
