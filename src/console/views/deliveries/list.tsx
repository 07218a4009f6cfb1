import { Send } from 'lucide-preact';
import type { Delivery } from '../../../client/index.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { NO_POLLING, useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { isAllMerchantsScope } from '../../state/session.ts';
import { EMPTY_VALUE } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { EmptyState } from '../../ui/feedback.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { type Column, getPageQuery, PagedTable, RowLink, TruncatedText } from '../../ui/table.tsx';
import { RelativeTime, Time } from '../../ui/time.tsx';
import { ResponseCode, StatusBadge } from '../badges.tsx';
import { Filters, getDeliveryFilters, hasActiveFilters, NoMatches } from '../filters.tsx';
import { getMerchantColumn } from '../merchant-link.tsx';

export function Deliveries() {
  const deliveries = useApiQuery('GET /v1/deliveries', { query: { ...getDeliveryFilters(), ...getPageQuery() } });
  const getEndpointName = useEndpointNames();
  const endpointColumn = {
    header: getText().fields.endpoint,
    renderCell: (delivery: Delivery) => <TruncatedText text={getEndpointName(delivery)} />,
  };
  return (
    <Page title={getText().deliveries.title} subtitle={getText().deliveries.subtitle}>
      <Card>
        <Filters withStatus />
        <PagedTable
          query={deliveries}
          columns={getDeliveryColumns(getEventColumn(), getOrderColumn(), getMerchantColumn() || endpointColumn)}
          empty={<NoDeliveries />}
        />
      </Card>
    </Page>
  );
}

export function EndpointDeliveries({ id }: { id: string }) {
  const query = { ...getDeliveryFilters(), ...getPageQuery() };
  const deliveries = useApiQuery('GET /v1/webhook_endpoints/{id}/deliveries', { params: { id }, query });
  return (
    <Card title={getText().deliveries.title}>
      <Filters withStatus />
      <PagedTable
        query={deliveries}
        columns={getDeliveryColumns(getEventColumn(), getOrderColumn())}
        empty={<NoDeliveries />}
      />
    </Card>
  );
}

function NoDeliveries() {
  const text = getText().deliveries;
  return hasActiveFilters() ? <NoMatches /> : <EmptyState icon={Send} title={text.empty} hint={text.emptyHint} />;
}

/** Returns a function that maps a delivery to its endpoint's URL. One page contains all of a merchant's endpoints. */
export function useEndpointNames(merchant?: string): (resource: { endpoint_id: string }) => string {
  const request = { query: { limit: LIMITS.endpointsPerMerchant }, ...(merchant && { merchant }) };
  const enabled = merchant !== undefined || !isAllMerchantsScope.value;
  const endpoints = useApiQuery('GET /v1/webhook_endpoints', request, { ...NO_POLLING, enabled }).data?.data;
  return ({ endpoint_id }) =>
    endpoints?.find(({ id }) => id === endpoint_id)?.url.replace(/^https?:\/\//, '') ?? endpoint_id;
}

const getEventColumn = (): Column<Delivery> => ({
  header: getText().fields.event,
  priority: 'primary',
  renderCell: ({ id, event_type, event_id }) => (
    <RowLink href={buildHref(`/deliveries/${id}`)} name={event_type} detail={<code>{event_id}</code>} />
  ),
});

const getOrderColumn = (): Column<Delivery> => ({
  header: getText().deliveries.orderAndPayment,
  renderCell: ({ merchant_order_id, payment_id }) => (
    <div class="order-ids">
      <TruncatedText text={merchant_order_id ?? EMPTY_VALUE} />
      {payment_id && (
        <small>
          <TruncatedText text={payment_id} />
        </small>
      )}
    </div>
  ),
});

export const getDeliveryColumns = (
  primaryColumn: Column<Delivery>,
  ...extraColumns: Column<Delivery>[]
): Column<Delivery>[] => [
  primaryColumn,
  {
    header: getText().fields.status,
    renderCell: ({ status, next_retry_at, delivered_at, blocked_by }) => {
      const statusTime = next_retry_at ?? delivered_at;
      return (
        <>
          <StatusBadge status={status} />
          {blocked_by && <small>{getText().deliveries.blocked}</small>}
          {statusTime && !blocked_by && (
            <small>
              <RelativeTime at={statusTime} />
            </small>
          )}
        </>
      );
    },
  },
  ...extraColumns,
  {
    header: getText().fields.response,
    renderCell: ({ response_code, attempts }) => (
      <>
        {response_code === null && attempts > 0 ? (
          getText().deliveries.noResponse
        ) : (
          <ResponseCode code={response_code} />
        )}
        {attempts > 0 && <small>{getText().deliveries.attemptCount(attempts)}</small>}
      </>
    ),
  },
  { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
];
