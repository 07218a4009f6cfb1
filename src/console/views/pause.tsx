import { Pause, Play } from 'lucide-preact';
import { useApiMutation, useApiQuery } from '../state/api.ts';
import { isOperator } from '../state/session.ts';
import { formatDateTime } from '../text/format.ts';
import { getText } from '../text/index.ts';
import { DialogButton, type DialogContentProps } from '../ui/dialog.tsx';
import { Notice } from '../ui/feedback.tsx';
import { Field, Form } from '../ui/form.tsx';
import { MutationButton } from '../ui/mutation-button.tsx';

/** Is on every page while sending is paused for the installation. */
export function PauseNotice() {
  const text = getText().pause;
  const isPaused = useApiQuery('GET /v1/me', { merchant: undefined }).data?.paused === true;
  const backlog = useApiQuery(
    'GET /v1/backlog',
    { merchant: undefined },
    { enabled: isPaused && isOperator.value },
  ).data;
  if (!isPaused) return null;
  const resumeButton = isOperator.value && (
    <MutationButton label={text.resume} icon={Play} route="POST /v1/resume" request={{ merchant: undefined }} />
  );
  return (
    <Notice
      variant="warning"
      role="status"
      title={backlog?.paused_at ? text.since(formatDateTime(backlog.paused_at)) : text.title}
      actions={resumeButton}
    >
      {backlog?.pause_reason && <p>{backlog.pause_reason}</p>}
      <p>{text.hint}</p>
    </Notice>
  );
}

export function PauseButton() {
  return <DialogButton label={getText().pause.start} icon={Pause} content={PauseForm} props={{}} />;
}

function PauseForm({ onClose }: DialogContentProps) {
  const text = getText().pause;
  const mutation = useApiMutation('POST /v1/pause', onClose);
  return (
    <Form
      mutation={mutation}
      submitLabel={text.start}
      danger
      onSubmit={({ reason }) => mutation.mutate({ body: { reason } })}
      onCancel={onClose}
    >
      <p>{text.warning}</p>
      <Field label={text.reason} hint={text.reasonHint} name="reason" />
    </Form>
  );
}
