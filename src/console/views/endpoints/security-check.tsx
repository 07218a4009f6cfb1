import { ShieldCheck } from 'lucide-preact';
import type { Endpoint, SecurityCheck } from '../../../client/index.ts';
import { FAST_POLL_INTERVAL_MS, toResourceRequest, useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { Card } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { Time } from '../../ui/time.tsx';
import { Badge } from '../badges.tsx';

export const hasPassed = ({ status, checks }: SecurityCheck): boolean =>
  status === 'completed' && checks.every(({ passed }) => passed);

export function useLatestSecurityCheck(endpointId: string | undefined): SecurityCheck | undefined {
  return useApiQuery(
    'GET /v1/webhook_endpoints/{id}/security_checks',
    { params: { id: endpointId ?? '' }, query: { limit: 1 } },
    {
      enabled: endpointId !== undefined,
      getPollInterval: ({ data }) => (data[0]?.status === 'running' ? FAST_POLL_INTERVAL_MS : undefined),
    },
  ).data?.data[0];
}

export function SecurityCheckCard({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().securityCheck;
  const check = useLatestSecurityCheck(endpoint.id);
  const runButton = !endpoint.paused && (
    <MutationButton
      label={text.run}
      icon={ShieldCheck}
      route="POST /v1/webhook_endpoints/{id}/security_check"
      request={toResourceRequest(endpoint)}
    />
  );
  return (
    <Card title={text.title} actions={runButton}>
      <div class="card-body" aria-live="polite">
        {check ? <CheckResults check={check} /> : <p>{text.description}</p>}
      </div>
    </Card>
  );
}

function CheckResults({ check }: { check: SecurityCheck }) {
  const text = getText().securityCheck;
  // A receiver that rejects everything also rejects forgeries, which proves nothing.
  const isValidAccepted = check.checks[0]?.passed;
  return (
    <>
      <p>
        <b>{check.status === 'running' ? text.running : hasPassed(check) ? text.allPassed : text.someFailed}</b>{' '}
        <Time at={check.created_at} />
      </p>
      <ul class="checklist">
        {check.checks.map(({ name, response_code, passed }) => (
          <li key={name}>
            {passed ? (
              <Badge
                variant={isValidAccepted ? 'success' : 'neutral'}
                label={isValidAccepted ? text.passed : text.inconclusive}
              />
            ) : (
              <Badge variant="error" label={text.failed} />
            )}
            {text.checks[name].label}
            <code>{response_code ?? getText().deliveries.noResponse}</code>
            {!passed && (
              <p>
                {response_code === null ? text.noResponseHint : text.checks[name].fix}{' '}
                <a class="text-link" href={buildHref('/verify')}>
                  {text.fixLink}
                </a>
              </p>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}
