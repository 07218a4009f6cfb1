import { CircleCheck } from 'lucide-preact';
import { useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { EMPTY_VALUE, formatCount } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { EmptyState, QueryResult } from '../../ui/feedback.tsx';
import { Card, DescriptionItem, Page } from '../../ui/layout.tsx';
import { Table } from '../../ui/table.tsx';
import { RelativeTime } from '../../ui/time.tsx';
import { buildStateQuery, getEndpointColumns } from '../endpoints/list.tsx';
import { PauseButton } from '../pause.tsx';

export function Overview() {
  const text = getText().overview;
  const backlog = useApiQuery('GET /v1/backlog', { merchant: undefined });
  return (
    <Page title={text.title} subtitle={text.subtitle} actions={backlog.data?.paused === false && <PauseButton />}>
      <Card title={text.backlog}>
        <QueryResult query={backlog}>
          {({ queued, oldest_queued_at, retrying, blocked }) => (
            <dl class="metrics">
              <DescriptionItem label={text.queued} hint={text.queuedHint}>
                {formatCount(queued)}
              </DescriptionItem>
              <DescriptionItem label={text.oldest}>
                {oldest_queued_at ? <RelativeTime at={oldest_queued_at} /> : EMPTY_VALUE}
              </DescriptionItem>
              <DescriptionItem label={getText().status.RETRYING} hint={text.retryingHint}>
                <a href={buildHref('/deliveries', { status: 'RETRYING' })}>{formatCount(retrying)}</a>
              </DescriptionItem>
              <DescriptionItem label={text.blocked} hint={text.blockedHint}>
                {blocked > 0 && formatCount(blocked)}
              </DescriptionItem>
            </dl>
          )}
        </QueryResult>
      </Card>
      <EndpointsInState state="failing" total={backlog.data?.failing_endpoints} />
      <EndpointsInState state="slow" total={backlog.data?.slow_endpoints} />
      <EndpointsInState state="disabled" />
    </Page>
  );
}

function EndpointsInState({ state, total }: { state: 'failing' | 'slow' | 'disabled'; total?: number }) {
  const { title, empty } = getText().overview[state];
  const endpoints = useApiQuery('GET /v1/webhook_endpoints', { query: { ...buildStateQuery(state), limit: 10 } });
  const viewAllLink = endpoints.data?.next_cursor && (
    <a href={buildHref('/endpoints', { health: state })}>{getText().overview.viewAll}</a>
  );
  return (
    <Card title={total ? `${title} (${formatCount(total)})` : title} actions={viewAllLink}>
      <QueryResult query={endpoints}>
        {({ data }) => (
          <Table rows={data} columns={getEndpointColumns()} empty={<EmptyState icon={CircleCheck} title={empty} />} />
        )}
      </QueryResult>
    </Card>
  );
}
