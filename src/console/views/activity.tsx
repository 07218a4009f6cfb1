import { History } from 'lucide-preact';
import type { AuditEntry } from '../../client/index.ts';
import { useApiQuery } from '../state/api.ts';
import { brand } from '../state/installation.ts';
import { buildHref } from '../state/navigation.ts';
import { getText } from '../text/index.ts';
import { EmptyState } from '../ui/feedback.tsx';
import { Card, Page } from '../ui/layout.tsx';
import { getPageQuery, PagedTable, TruncatedText } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { getMerchantColumn } from './merchant-link.tsx';

const RESOURCE_PATHS: Record<string, string> = { endpoint: '/endpoints', delivery: '/deliveries', event: '/events' };

export function Activity() {
  const text = getText().activity;
  const entries = useApiQuery('GET /v1/audit_log', { query: getPageQuery() });
  return (
    <Page title={text.title} subtitle={text.subtitle}>
      <Card>
        <PagedTable
          query={entries}
          empty={<EmptyState icon={History} title={text.empty} />}
          columns={[
            {
              header: text.change,
              priority: 'primary',
              renderCell: (entry) => (
                <>
                  <b>{text.actions[entry.action]}</b>
                  <small>
                    <TruncatedText text={describeChanges(entry)} />
                  </small>
                </>
              ),
            },
            { header: text.target, renderCell: (entry) => <AuditTarget entry={entry} /> },
            getMerchantColumn(),
            { header: text.actor, renderCell: (entry) => <AuditActor entry={entry} /> },
            { header: getText().fields.time, renderCell: ({ at }) => <Time at={at} /> },
          ]}
        />
      </Card>
    </Page>
  );
}

/** A switch is described by its new state, and any other field by its label. */
function describeChanges({ fields, details }: AuditEntry): string {
  const labels: Record<string, string> = getText().auditFields;
  const changes = fields.map((name) => labels[`${name}:${details[name]}`] ?? labels[name] ?? name);
  return [...changes, details.label, details.reason].filter(Boolean).join(', ');
}

function AuditTarget({ entry: { action, target_id, target_url } }: { entry: AuditEntry }) {
  const [resourceType = '', verb] = action.split('.');
  const listPath = verb !== 'deleted' && verb !== 'erased' && RESOURCE_PATHS[resourceType];
  return (
    <code>
      <TruncatedText
        text={target_url ?? target_id}
        href={listPath ? buildHref(`${listPath}/${target_id}`) : undefined}
      />
    </code>
  );
}

function AuditActor({ entry: { actor: id, actor_label } }: { entry: AuditEntry }) {
  if (id === 'payhook') return <>{brand.value.name}</>;
  return (
    <>
      <TruncatedText
        text={actor_label ?? (/^(operator:|opk_)/.test(id) ? getText().shell.operator : getText().common.merchant)}
      />
      <small>
        <TruncatedText text={id} />
      </small>
    </>
  );
}
