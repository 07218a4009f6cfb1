import { LifeBuoy } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { type Endpoint, PayhookError } from '../../../client/index.ts';
import { NO_POLLING, useApiMutation, useApiQuery } from '../../state/api.ts';
import { formatCount, fromLocalEndInput, fromLocalInput, toLocalInput } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { QueryResult } from '../../ui/feedback.tsx';
import { DATETIME_INPUT_PROPS, Field, Form } from '../../ui/form.tsx';
import { RecoveryProgress } from './progress.tsx';

/** Without `endpoint`, it covers every enabled endpoint in the current scope. */
interface RecoveryTarget {
  endpoint?: Endpoint;
}

const HOUR_MS = 3600_000;

export function RecoverButton(target: RecoveryTarget) {
  const text = getText().recovery;
  return (
    <DialogButton
      label={text.start}
      title={text.title}
      icon={LifeBuoy}
      primary={!target.endpoint}
      content={RecoveryDialog}
      props={target}
    />
  );
}

const buildRequest = ({ endpoint }: RecoveryTarget, body: { since: string; until?: string; dry_run?: true }) => ({
  ...(endpoint && { merchant: endpoint.merchant_id }),
  body: { ...body, endpoint_id: endpoint?.id },
});

/** For one endpoint, the suggested range starts at its oldest missed delivery, however old that is. */
function RecoveryDialog(props: RecoveryTarget & DialogContentProps) {
  const request = buildRequest(props, { since: new Date(0).toISOString(), dry_run: true });
  const missed = useApiQuery('POST /v1/recoveries', request, {
    ...NO_POLLING,
    enabled: props.endpoint !== undefined,
    isCached: false,
  });
  if (!props.endpoint) return <RecoveryForm {...props} defaultSince={Date.now() - HOUR_MS} />;
  const { created_at } = props.endpoint;
  return (
    <QueryResult query={missed}>
      {(estimate) => (
        <RecoveryForm
          {...props}
          defaultSince={('oldest_created_at' in estimate && estimate.oldest_created_at) || created_at}
        />
      )}
    </QueryResult>
  );
}

/** Returns the id of the running recovery that a 409 `recovery_in_progress` names in its message. */
const getConflictingRecoveryId = (error: Error | null): string | undefined =>
  error instanceof PayhookError && error.code === 'recovery_in_progress'
    ? /\brec_\w+/.exec(error.message)?.[0]
    : undefined;

function RecoveryForm({
  defaultSince,
  onClose,
  ...target
}: RecoveryTarget & DialogContentProps & { defaultSince: string | number }) {
  const text = getText().recovery;
  const [inputs, setInputs] = useState({ since: toLocalInput(defaultSince), until: '' });
  const range = { since: fromLocalInput(inputs.since) ?? '', until: fromLocalEndInput(inputs.until) };
  const estimate = useApiQuery('POST /v1/recoveries', buildRequest(target, { ...range, dry_run: true }), {
    ...NO_POLLING,
    enabled: range.since !== '',
    isCached: false,
  }).data;
  const mutation = useApiMutation('POST /v1/recoveries', onClose);
  const conflictingRecoveryId = getConflictingRecoveryId(mutation.error);
  const bindInput = (name: 'since' | 'until') => ({
    ...DATETIME_INPUT_PROPS,
    name,
    label: getText().fields[name],
    defaultValue: inputs[name],
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
      setInputs({ ...inputs, [name]: currentTarget.value }),
  });

  return (
    <Form
      mutation={mutation}
      submitLabel={text.start}
      onSubmit={() => mutation.mutate(buildRequest(target, range))}
      onCancel={onClose}
    >
      <p>{text.description}</p>
      <div class="field-row">
        <Field {...bindInput('since')} required />
        <Field {...bindInput('until')} hint={text.untilHint} />
      </div>
      <p aria-live="polite">
        {estimate && text.estimate(formatCount(estimate.total))}{' '}
        {estimate && estimate.excluded > 0 && text.excluded(formatCount(estimate.excluded))}
      </p>
      {conflictingRecoveryId && <RecoveryProgress id={conflictingRecoveryId} />}
    </Form>
  );
}
