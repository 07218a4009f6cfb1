import { Ban, Pause, Pencil, Play, Trash2 } from 'lucide-preact';
import type { Endpoint } from '../../../client/index.ts';
import { toResourceRequest, useApiQuery } from '../../state/api.ts';
import { buildHref, buildListHref, replaceRoute } from '../../state/navigation.ts';
import { canWrite } from '../../state/session.ts';
import { formatCount, formatDateTime } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { CopyableId } from '../../ui/copy.tsx';
import { Notice, QueryResult } from '../../ui/feedback.tsx';
import { Card, DescriptionItem, Page } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { HealthBadge } from '../badges.tsx';
import { EndpointDeliveries } from '../deliveries/list.tsx';
import { MerchantItem } from '../merchant-link.tsx';
import { RecoverButton } from '../recoveries/form.tsx';
import { EndpointRecoveries } from '../recoveries/progress.tsx';
import { AuthenticationItems, CertificateNotices } from './authentication.tsx';
import { formatCondition } from './filter-editor.tsx';
import { HealthCard } from './health.tsx';
import { LastFailure } from './last-failure.tsx';
import { Subscriptions } from './list.tsx';
import { OverlapNotice, SigningSecret } from './secret.tsx';
import { SecurityCheckCard } from './security-check.tsx';
import { SendTestButton } from './test-event.tsx';

export function EndpointDetail({ id }: { id: string }) {
  const endpoint = useApiQuery('GET /v1/webhook_endpoints/{id}', { params: { id } });
  return <QueryResult query={endpoint}>{(endpoint) => <EndpointPage endpoint={endpoint} />}</QueryResult>;
}

function EndpointPage({ endpoint }: { endpoint: Endpoint }) {
  const actions = (
    <>
      {endpoint.enabled && <RecoverButton endpoint={endpoint} />}
      {!endpoint.paused && <SendTestButton endpoint={endpoint} />}
    </>
  );
  return (
    <Page
      title={endpoint.url}
      subtitle={endpoint.description}
      badge={<HealthBadge endpoint={endpoint} />}
      back={{ label: getText().endpoints.title, href: buildListHref('/endpoints') }}
      actions={actions}
    >
      {endpoint.paused && <PausedNotice endpoint={endpoint} />}
      <EndpointStatusNotice endpoint={endpoint} />
      <OverlapNotice endpoint={endpoint} />
      <CertificateNotices endpoint={endpoint} />
      <EndpointRecoveries endpoint={endpoint} />
      <HealthCard endpoint={endpoint} />
      <div class="columns wide-first">
        <SettingsCard endpoint={endpoint} />
        <SigningSecret endpoint={endpoint} />
      </div>
      <SecurityCheckCard endpoint={endpoint} />
      <EndpointDeliveries id={endpoint.id} />
    </Page>
  );
}

function PauseSwitch({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().endpoint;
  const paused = !endpoint.paused;
  return (
    <MutationButton
      label={paused ? text.pause : text.resume}
      icon={paused ? Pause : Play}
      warning={paused ? text.pausedHint : undefined}
      route="PATCH /v1/webhook_endpoints/{id}"
      request={{ ...toResourceRequest(endpoint), body: { paused } }}
    />
  );
}

function PausedNotice({ endpoint }: { endpoint: Endpoint }) {
  return (
    <Notice variant="warning" title={getText().endpoints.paused} actions={<PauseSwitch endpoint={endpoint} />}>
      {getText().endpoint.pausedHint}
    </Notice>
  );
}

/** Explains why `endpoint` is disabled, failing or slow, and how to fix it. */
function EndpointStatusNotice({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().endpoint;
  const { disabled_reason, disabled_at, health } = endpoint;
  if (!endpoint.enabled) {
    const enableButton = (
      <MutationButton
        label={text.enable}
        icon={Play}
        route="PATCH /v1/webhook_endpoints/{id}"
        request={{ ...toResourceRequest(endpoint), body: { enabled: true } }}
        onSuccess={() => showSuccessToast(text.enabled)}
      />
    );
    return (
      <Notice variant="warning" title={getText().disabledReasons[disabled_reason ?? 'manual']} actions={enableButton}>
        {disabled_at && <p>{text.disabledSince(formatDateTime(disabled_at))}</p>}
        {disabled_reason !== 'manual' && <LastFailure failure={health.last_failure} />}
        <p>{text.disabledHint}</p>
      </Notice>
    );
  }
  if (health.state === 'failing') {
    const title = health.failing_since
      ? text.failingSince(formatDateTime(health.failing_since))
      : getText().health.failing;
    return (
      <Notice variant="error" title={title}>
        <LastFailure failure={health.last_failure} />
        <p>{text.failingHint}</p>
      </Notice>
    );
  }
  if (health.consecutive_failures > 0) {
    return (
      <Notice variant="warning" title={getText().endpoints.recentFailures}>
        <LastFailure failure={health.last_failure} />
      </Notice>
    );
  }
  return health.state === 'slow' ? <Notice variant="warning">{text.slowHint}</Notice> : null;
}

function SettingsCard({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().endpoint;
  const { id, headers, filter, ordered, max_concurrency, rate_limit } = endpoint;
  const actions = (
    <>
      {canWrite.value && (
        <a class="button" href={buildHref(`/endpoints/${id}/edit`)}>
          <Pencil />
          {text.edit}
        </a>
      )}
      {endpoint.enabled && !endpoint.paused && <PauseSwitch endpoint={endpoint} />}
      {endpoint.enabled && (
        <MutationButton
          label={text.disable}
          icon={Ban}
          warning={text.disabledHint}
          route="PATCH /v1/webhook_endpoints/{id}"
          request={{ ...toResourceRequest(endpoint), body: { enabled: false } }}
          onSuccess={() => showSuccessToast(text.disabled)}
        />
      )}
      <MutationButton
        label={text.delete}
        icon={Trash2}
        warning={text.deleteWarning}
        route="DELETE /v1/webhook_endpoints/{id}"
        request={toResourceRequest(endpoint)}
        onSuccess={() => {
          showSuccessToast(text.deleted);
          replaceRoute(buildHref('/endpoints'));
        }}
      />
    </>
  );
  return (
    <Card title={text.settings} actions={actions}>
      <dl class="description-list">
        <DescriptionItem label={getText().fields.endpoint_id}>
          <CopyableId value={id} />
        </DescriptionItem>
        <DescriptionItem label={getText().events.title}>
          <Subscriptions events={endpoint.events} />
        </DescriptionItem>
        <DescriptionItem label={getText().filter.title}>
          {filter?.map((condition, index) => (
            <p key={index}>
              <code>{formatCondition(condition)}</code>
            </p>
          ))}
        </DescriptionItem>
        <DescriptionItem label={text.order}>{ordered && getText().editor.ordered}</DescriptionItem>
        <DescriptionItem label={getText().editor.concurrency}>{formatCount(max_concurrency)}</DescriptionItem>
        <DescriptionItem label={getText().editor.rateLimit}>
          {rate_limit === null ? text.unlimited : formatCount(rate_limit)}
        </DescriptionItem>
        <DescriptionItem label={getText().editor.headers}>{headers.length > 0 && headers.join(', ')}</DescriptionItem>
        <AuthenticationItems endpoint={endpoint} />
        <MerchantItem id={endpoint.merchant_id} />
      </dl>
    </Card>
  );
}
