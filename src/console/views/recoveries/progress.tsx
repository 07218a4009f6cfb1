import { useState } from 'preact/hooks';
import type { Endpoint, Recovery } from '../../../client/index.ts';
import { FAST_POLL_INTERVAL_MS, useApiQuery } from '../../state/api.ts';
import { DAY_MS, formatCount } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { Notice } from '../../ui/feedback.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { getRecoveryVariant } from '../badges.tsx';

export const getRecoveryTitle = ({ status, failed }: Recovery): string =>
  getText().recovery[status === 'completed' && failed > 0 ? 'completedWithFailures' : status];

export const getRecoveryPollInterval = ({ data }: { data: Recovery[] }): number | undefined =>
  data.some(({ status }) => status === 'running') ? FAST_POLL_INTERVAL_MS : undefined;

export function CancelRecoveryButton({ recovery: { id, status } }: { recovery: Recovery }) {
  const text = getText().recovery;
  if (status !== 'running') return null;
  return (
    <MutationButton
      label={text.cancel}
      warning={text.cancelWarning}
      route="POST /v1/recoveries/{id}/cancel"
      request={{ params: { id } }}
    />
  );
}

function RecoveryNotice({ recovery, onDismiss }: { recovery: Recovery; onDismiss?: () => void }) {
  const text = getText().recovery;
  const { status, total, replayed, delivered, failed } = recovery;
  const dismissButton = (
    <button type="button" onClick={onDismiss}>
      {getText().common.close}
    </button>
  );
  const actions = onDismiss && (status === 'running' ? <CancelRecoveryButton recovery={recovery} /> : dismissButton);
  return (
    <Notice variant={getRecoveryVariant(recovery)} role="status" title={getRecoveryTitle(recovery)} actions={actions}>
      {total === 0
        ? text.empty
        : `${text.progress(formatCount(replayed), formatCount(total))} · ${text.results(formatCount(delivered), formatCount(failed))}`}
      {failed > 0 && <p>{text.failedHint}</p>}
      {status === 'running' && total > 0 && <progress aria-label={text.title} value={replayed} max={total} />}
    </Notice>
  );
}

/** Renders nothing for a recovery that the key cannot read, such as the operator's across all merchants. */
export function RecoveryProgress({ id }: { id: string }) {
  const recovery = useApiQuery('GET /v1/recoveries/{id}', { params: { id } }).data;
  return recovery ? <RecoveryNotice recovery={recovery} /> : null;
}

/** Displays, to whoever opens the endpoint, each running recovery that covers it, or else its last one of the past day. */
export function EndpointRecoveries({ endpoint }: { endpoint: Endpoint }) {
  const [dismissedId, setDismissedId] = useState<string>();
  const request = { merchant: endpoint.merchant_id, query: { limit: 100 } };
  const recoveries =
    useApiQuery('GET /v1/recoveries', request, { getPollInterval: getRecoveryPollInterval }).data?.data ?? [];
  const visible = recoveries
    .filter(({ endpoint_id }) => (endpoint_id ?? endpoint.id) === endpoint.id)
    .filter(
      ({ id, status, created_at }, index) =>
        status === 'running' || (index === 0 && id !== dismissedId && Date.now() - Date.parse(created_at) < DAY_MS),
    );
  return (
    <>
      {visible.map((recovery) => (
        <RecoveryNotice key={recovery.id} recovery={recovery} onDismiss={() => setDismissedId(recovery.id)} />
      ))}
    </>
  );
}
