import type { UseQueryResult } from '@tanstack/preact-query';
import { Ban, ExternalLink, RotateCw } from 'lucide-preact';
import type { Delivery, RouteResponse } from '../../../client/index.ts';
import { isNonTerminal } from '../../../domain/enums.ts';
import { FAST_POLL_INTERVAL_MS, isNotFound, NO_POLLING, toResourceRequest, useApiQuery } from '../../state/api.ts';
import { buildHref, buildListHref } from '../../state/navigation.ts';
import { identity } from '../../state/session.ts';
import { formatTimestamp } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { CopyableId } from '../../ui/copy.tsx';
import { Notice, QueryResult } from '../../ui/feedback.tsx';
import { Card, DescriptionItem, Page } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { Time } from '../../ui/time.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { isSuccessCode, StatusBadge } from '../badges.tsx';
import { PaymentItems, RequestBody } from '../events/body.tsx';
import { MerchantItem } from '../merchant-link.tsx';
import { Timeline } from './attempts.tsx';

type DeliveryWithAttempts = RouteResponse<'GET /v1/deliveries/{id}'>;

/** Queries delivery `id`, at the fast interval while an attempt is about to be made. */
export function useDelivery(id: string): UseQueryResult<DeliveryWithAttempts> {
  const getPollInterval = ({ status, replay_pending, blocked_by }: Delivery) =>
    (status === 'PENDING' || replay_pending) && !blocked_by ? FAST_POLL_INTERVAL_MS : undefined;
  return useApiQuery('GET /v1/deliveries/{id}', { params: { id } }, { getPollInterval });
}

export function DeliveryDetail({ id }: { id: string }) {
  return <QueryResult query={useDelivery(id)}>{(delivery) => <DeliveryPage delivery={delivery} />}</QueryResult>;
}

function DeliveryPage({ delivery }: { delivery: DeliveryWithAttempts }) {
  const { id, merchant_id, event_id, endpoint_id, stop_reason, replay_pending, blocked_by } = delivery;
  const event = useApiQuery('GET /v1/events/{id}', toResourceRequest({ id: event_id, merchant_id }), NO_POLLING);
  const endpoint = useApiQuery('GET /v1/webhook_endpoints/{id}', toResourceRequest({ id: endpoint_id, merchant_id }), {
    enabled: stop_reason !== 'endpoint_deleted',
  });
  const isEndpointDeleted = stop_reason === 'endpoint_deleted' || isNotFound(endpoint.error);

  return (
    <Page
      title={delivery.event_type}
      badge={<StatusBadge status={delivery.status} />}
      back={{ label: getText().deliveries.title, href: buildListHref('/deliveries') }}
      actions={
        <DeliveryActions delivery={delivery} canReplay={!isEndpointDeleted && endpoint.data?.enabled === true} />
      }
    >
      {stop_reason && (
        <Notice variant={delivery.status === 'FAILED' ? 'error' : 'warning'}>
          {getText().stopReasons[isEndpointDeleted ? 'endpoint_deleted' : stop_reason]}
        </Notice>
      )}
      {blocked_by && <BlockedNotice blocker={{ id: blocked_by, merchant_id }} />}
      {endpoint.data?.paused && isNonTerminal(delivery) && (
        <Notice variant="warning">{getText().endpoint.pausedHint}</Notice>
      )}
      {!replay_pending && <FailedReplayNotice delivery={delivery} />}
      <Card>
        <dl class="description-list">
          <DescriptionItem label={getText().fields.endpoint}>
            {endpoint.data ? (
              <a href={buildHref(`/endpoints/${endpoint_id}`)}>{endpoint.data.url}</a>
            ) : (
              <CopyableId value={endpoint_id} />
            )}
          </DescriptionItem>
          <DescriptionItem label={getText().fields.delivery_id}>
            <CopyableId value={id} />
          </DescriptionItem>
          <DescriptionItem label={getText().fields.event_id}>
            <CopyableId value={event_id} href={buildHref(`/events/${event_id}`)} />
          </DescriptionItem>
          <DescriptionItem label={getText().fields.created}>
            <Time at={delivery.created_at} />
          </DescriptionItem>
          <DescriptionItem label={getText().fields.delivered_at}>
            {delivery.delivered_at && <Time at={delivery.delivered_at} />}
          </DescriptionItem>
          <PaymentItems resource={delivery} />
          <MerchantItem id={merchant_id} />
        </dl>
      </Card>
      <div class="columns">
        <Card title={getText().fields.attempts}>
          <Timeline
            delivery={delivery}
            isReplayPending={replay_pending && delivery.status !== 'PENDING' && endpoint.data?.enabled !== false}
          />
        </Card>
        <div>
          <QueryResult query={event}>{({ body }) => <RequestBody body={body} />}</QueryResult>
        </div>
      </div>
    </Page>
  );
}

type DeliveryRef = Pick<Delivery, 'id' | 'merchant_id'>;

function CancelButton({ delivery, label, warning }: { delivery: DeliveryRef; label: string; warning: string }) {
  return (
    <MutationButton
      label={label}
      icon={Ban}
      warning={warning}
      route="POST /v1/deliveries/{id}/cancel"
      request={toResourceRequest(delivery)}
      onSuccess={() => showSuccessToast(getText().delivery.cancelled)}
    />
  );
}

function BlockedNotice({ blocker }: { blocker: DeliveryRef }) {
  const text = getText().delivery;
  const cancelButton = (
    <CancelButton delivery={blocker} label={text.cancelBlocker} warning={text.cancelBlockerWarning} />
  );
  return (
    <Notice variant="info" title={text.blocked} actions={cancelButton}>
      <CopyableId value={blocker.id} href={buildHref(`/deliveries/${blocker.id}`)} />
    </Notice>
  );
}

/** Explains the SUCCESS status of a delivery whose last attempt is a failed replay. */
function FailedReplayNotice({ delivery: { delivered_at, attempt_log } }: { delivery: DeliveryWithAttempts }) {
  const text = getText().delivery;
  const lastAttempt = attempt_log.at(-1);
  if (!delivered_at || lastAttempt?.trigger !== 'replay' || isSuccessCode(lastAttempt.response_code)) return null;
  return (
    <Notice variant="warning" role="status" title={text.replayFailed}>
      {text.replayFailedHint(formatTimestamp(delivered_at))}
    </Notice>
  );
}

function DeliveryActions({ delivery, canReplay }: { delivery: Delivery; canReplay: boolean }) {
  const text = getText().delivery;
  const workflowsUrl = identity.value?.workflows_url;
  return (
    <>
      {workflowsUrl && delivery.has_workflow && (
        <a class="button" href={`${workflowsUrl}/${delivery.id}`} target="_blank" rel="noreferrer">
          <ExternalLink />
          {text.workflow}
        </a>
      )}
      {isNonTerminal(delivery) && <CancelButton delivery={delivery} label={text.cancel} warning={text.cancelWarning} />}
      {canReplay && (
        <MutationButton
          primary
          label={text.replay}
          icon={RotateCw}
          route="POST /v1/deliveries/{id}/replay"
          request={toResourceRequest(delivery)}
          onSuccess={() => showSuccessToast(text.replayed)}
        />
      )}
    </>
  );
}
