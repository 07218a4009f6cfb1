import { Send } from 'lucide-preact';
import type { Delivery, Event } from '../../../client/index.ts';
import { toResourceRequest, useApiQuery } from '../../state/api.ts';
import { buildHref, buildListHref } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { CopyableId } from '../../ui/copy.tsx';
import { EmptyState, QueryResult } from '../../ui/feedback.tsx';
import { Card, DescriptionItem, Page } from '../../ui/layout.tsx';
import { type Column, RowLink, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { getDeliveryColumns, useEndpointNames } from '../deliveries/list.tsx';
import { MerchantItem } from '../merchant-link.tsx';
import { PaymentItems, RequestBody } from './body.tsx';
import { ReplayEventButton, UnsentEndpoints } from './routing.tsx';

export function EventDetail({ id }: { id: string }) {
  const event = useApiQuery('GET /v1/events/{id}', { params: { id } });
  return <QueryResult query={event}>{(event) => <EventPage event={event} />}</QueryResult>;
}

function EventPage({ event }: { event: Event }) {
  const text = getText().events;
  const getEndpointName = useEndpointNames(event.merchant_id);
  const endpointColumn: Column<Delivery> = {
    header: getText().fields.endpoint,
    priority: 'primary',
    renderCell: (delivery) => (
      <RowLink
        href={buildHref(`/deliveries/${delivery.id}`)}
        name={getEndpointName(delivery)}
        detail={<code>{delivery.id}</code>}
      />
    ),
  };
  const routes = useApiQuery('GET /v1/events/{id}/routing', toResourceRequest(event)).data?.data ?? [];
  const replayButton = <ReplayEventButton event={event} routes={routes} />;
  return (
    <Page title={event.type} back={{ label: text.title, href: buildListHref('/events') }} actions={replayButton}>
      <Card>
        <dl class="description-list">
          <DescriptionItem label={getText().fields.event_id}>
            <CopyableId value={event.id} />
          </DescriptionItem>
          <DescriptionItem label={text.occurred}>
            <Time at={event.occurred_at} />
          </DescriptionItem>
          <PaymentItems resource={event} />
          <DescriptionItem label={text.orderingKey}>{event.ordering_key}</DescriptionItem>
          <MerchantItem id={event.merchant_id} />
        </dl>
      </Card>
      <Card title={getText().deliveries.title}>
        <Table
          rows={event.deliveries}
          columns={getDeliveryColumns(endpointColumn)}
          empty={<EmptyState icon={Send} title={text.noDeliveries} hint={text.noDeliveriesHint} />}
        />
      </Card>
      <UnsentEndpoints routes={routes} />
      <RequestBody body={event.body} />
    </Page>
  );
}
