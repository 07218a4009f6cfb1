import { FlaskConical } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Endpoint } from '../../../client/index.ts';
import { toResourceRequest } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { formatMilliseconds } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { Notice, QueryResult } from '../../ui/feedback.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { isSuccessCode } from '../badges.tsx';
import { AttemptResult } from '../deliveries/attempts.tsx';
import { useDelivery } from '../deliveries/detail.tsx';

export function SendTestButton({ endpoint }: { endpoint: Endpoint }) {
  const [deliveryId, setDeliveryId] = useState<string>();
  const closeDialog = () => setDeliveryId(undefined);
  return (
    <>
      <MutationButton
        primary
        label={getText().test.send}
        icon={FlaskConical}
        route="POST /v1/webhook_endpoints/{id}/test"
        request={toResourceRequest(endpoint)}
        onSuccess={({ delivery_id }) => setDeliveryId(delivery_id)}
      />
      {deliveryId && (
        <Dialog title={getText().test.title} onClose={closeDialog}>
          <div class="form">
            <div class="test-result" aria-live="polite">
              <TestResult id={deliveryId} />
            </div>
            <footer class="actions">
              <a class="button" href={buildHref(`/deliveries/${deliveryId}`)}>
                {getText().test.open}
              </a>
              <button type="button" class="primary" autofocus onClick={closeDialog}>
                {getText().common.done}
              </button>
            </footer>
          </div>
        </Dialog>
      )}
    </>
  );
}

function TestResult({ id }: { id: string }) {
  const text = getText().test;
  return (
    <QueryResult query={useDelivery(id)}>
      {({ status, attempt_log: [attempt] }) => {
        if (!attempt)
          return <Notice variant="info" title={status === 'PENDING' ? text.waiting : getText().status[status]} />;
        const { response_code: code, response_time_ms: responseTimeMs } = attempt;
        const title = code === null ? text.noResponse : text.responded(code, formatMilliseconds(responseTimeMs));
        return (
          <>
            <Notice variant={isSuccessCode(code) ? 'success' : 'error'} title={title} />
            <AttemptResult attempt={attempt} open />
          </>
        );
      }}
    </QueryResult>
  );
}
