import type { ComponentChildren } from 'preact';
import { OPERATOR_MERCHANT, TEST_EVENT_TYPE } from '../../../domain/enums.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { useApiQuery } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { selectedMerchantId } from '../../state/session.ts';
import { getText } from '../../text/index.ts';
import { Card } from '../../ui/layout.tsx';
import { Badge } from '../badges.tsx';
import { hasPassed, useLatestSecurityCheck } from './security-check.tsx';

/** Returns undefined while it is loading, and once a real event has been delivered. */
function useFirstRunProgress() {
  const successes = useApiQuery('GET /v1/deliveries', { query: { status: 'SUCCESS', limit: 25 } }).data?.data;
  const endpoints = useApiQuery('GET /v1/webhook_endpoints', { query: { limit: LIMITS.endpointsPerMerchant } }).data
    ?.data;
  const isNew =
    successes?.every(({ event_type }) => event_type === TEST_EVENT_TYPE) &&
    selectedMerchantId.value !== OPERATOR_MERCHANT;
  const endpoint = endpoints?.find(({ id }) => id === successes?.[0]?.endpoint_id) ?? endpoints?.[0];
  const check = useLatestSecurityCheck(isNew ? endpoint?.id : undefined);
  if (!isNew || !endpoints) return undefined;
  return {
    endpointId: endpoint?.id,
    isTested: successes?.length !== 0,
    isSecure: check !== undefined && hasPassed(check),
  };
}

export function FirstRunGuide() {
  const text = getText().guide;
  const progress = useFirstRunProgress();
  if (!progress) return null;
  const { endpointId, isTested, isSecure } = progress;
  const endpointHref = endpointId && buildHref(`/endpoints/${endpointId}`);
  return (
    <Card title={text.title}>
      <div class="card-body">
        <ol class="checklist">
          <Step isDone={endpointId !== undefined} href={buildHref('/endpoints/new')}>
            {text.addEndpoint}
          </Step>
          {/* Only the security check can show that a verifier is in use. */}
          <Step isDone={isSecure} href={buildHref('/verify')}>
            {text.copyVerifier}
          </Step>
          <Step isDone={isTested} href={endpointHref}>
            {text.sendTest}
          </Step>
          <Step isDone={isSecure} href={endpointHref}>
            {text.runCheck}
          </Step>
        </ol>
      </div>
    </Card>
  );
}

function Step({ isDone, href, children }: { isDone: boolean; href?: string; children: ComponentChildren }) {
  const text = getText().guide;
  return (
    <li>
      <Badge variant={isDone ? 'success' : 'neutral'} label={isDone ? text.done : text.open} />
      {href && !isDone ? <a href={href}>{children}</a> : <span>{children}</span>}
    </li>
  );
}
