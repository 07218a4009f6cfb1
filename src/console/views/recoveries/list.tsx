import { LifeBuoy } from 'lucide-preact';
import type { Recovery } from '../../../client/index.ts';
import { useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { isAllMerchantsScope } from '../../state/session.ts';
import { formatCount, formatDateTime } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { EmptyState } from '../../ui/feedback.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { getPageQuery, PagedTable, TruncatedText } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Badge, getRecoveryVariant } from '../badges.tsx';
import { useEndpointNames } from '../deliveries/list.tsx';
import { MerchantLink } from '../merchant-link.tsx';
import { RecoverButton } from './form.tsx';
import { CancelRecoveryButton, getRecoveryPollInterval, getRecoveryTitle } from './progress.tsx';

export function Recoveries() {
  const text = getText().recoveries;
  const recoveries = useApiQuery(
    'GET /v1/recoveries',
    { query: getPageQuery() },
    { getPollInterval: getRecoveryPollInterval },
  );
  const getEndpointName = useEndpointNames();

  const renderScope = ({ merchant_id, endpoint_id, since, until }: Recovery) => (
    <>
      {endpoint_id ? (
        <TruncatedText text={getEndpointName({ endpoint_id })} href={buildHref(`/endpoints/${endpoint_id}`)} />
      ) : (
        <b>{merchant_id ? text.allEndpoints : getText().shell.allMerchants}</b>
      )}
      {merchant_id && isAllMerchantsScope.value && <MerchantLink id={merchant_id} />}
      <small>{`${formatDateTime(since)} – ${formatDateTime(until)}`}</small>
    </>
  );
  const renderProgress = ({ replayed, total, delivered, failed, excluded }: Recovery) => (
    <>
      {getText().recovery.progress(formatCount(replayed), formatCount(total))}
      <small>{getText().recovery.results(formatCount(delivered), formatCount(failed))}</small>
      {excluded > 0 && <small>{text.excluded(formatCount(excluded))}</small>}
    </>
  );
  return (
    <Page title={text.title} subtitle={text.subtitle} actions={<RecoverButton />}>
      <Card>
        <PagedTable
          query={recoveries}
          empty={<EmptyState icon={LifeBuoy} title={text.empty} />}
          columns={[
            { header: text.scope, priority: 'primary', renderCell: renderScope },
            {
              header: getText().fields.status,
              renderCell: (recovery) => (
                <Badge
                  variant={getRecoveryVariant(recovery)}
                  label={recovery.status === 'stopped' ? text.stopped : getRecoveryTitle(recovery)}
                />
              ),
            },
            { header: text.progress, renderCell: renderProgress },
            { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
            { header: '', renderCell: (recovery) => <CancelRecoveryButton recovery={recovery} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
