import { KeyRound } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Endpoint } from '../../../client/index.ts';
import { toResourceRequest, useApiMutation } from '../../state/api.ts';
import { formatDateTime } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/feedback.tsx';
import { ChoiceField, Form } from '../../ui/form.tsx';
import { Card, DescriptionItem } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { revealSecret } from '../../ui/secret-dialog.tsx';
import { Time } from '../../ui/time.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';

export function SigningSecret({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().secret;
  const rotateButton = <DialogButton label={text.rotate} icon={KeyRound} content={RotationForm} props={{ endpoint }} />;
  return (
    <Card title={text.title} actions={rotateButton}>
      <dl class="description-list">
        <DescriptionItem label={getText().fields.created} hint={text.hiddenHint}>
          <Time at={endpoint.secret_created_at} />
        </DescriptionItem>
      </dl>
    </Card>
  );
}

/** Rendered while the previous secret of `endpoint` is still valid. */
export function OverlapNotice({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().secret;
  if (!endpoint.previous_expires_at) return null;
  const endOverlapButton = (
    <MutationButton
      label={text.endOverlap}
      warning={text.endOverlapWarning}
      route="POST /v1/webhook_endpoints/{id}/expire_previous_secret"
      request={toResourceRequest(endpoint)}
      onSuccess={() => showSuccessToast(text.overlapEnded)}
    />
  );
  return (
    <Notice
      variant="info"
      title={text.overlapUntil(formatDateTime(endpoint.previous_expires_at))}
      actions={endOverlapButton}
    >
      <details>
        <summary>{text.stepsTitle}</summary>
        <RotationSteps />
      </details>
    </Notice>
  );
}

function RotationSteps() {
  return (
    <ol class="steps">
      {getText().secret.steps.map((step) => (
        <li key={step}>{step}</li>
      ))}
    </ol>
  );
}

function RotationForm({ endpoint, onClose }: { endpoint: Endpoint } & DialogContentProps) {
  const text = getText().secret;
  // During an overlap the API allows only a rotation with `overlap_seconds` 0.
  const [isRotationActive] = useState(endpoint.previous_expires_at !== null);
  const [overlapHours, setOverlapHours] = useState(isRotationActive ? 0 : 24);
  const rotateMutation = useApiMutation('POST /v1/webhook_endpoints/{id}/rotate_secret', ({ secret }) => {
    onClose();
    const steps = (
      <>
        <h3>{text.stepsTitle}</h3>
        <RotationSteps />
      </>
    );
    revealSecret({ title: text.newTitle, secret, hint: overlapHours === 0 ? text.revoked : steps });
  });

  const overlapOptions = isRotationActive ? ([0] as const) : ([1, 24, 168, 0] as const);
  const rotateSecret = () =>
    rotateMutation.mutate({ ...toResourceRequest(endpoint), body: { overlap_seconds: overlapHours * 3600 } });
  return (
    <Form
      mutation={rotateMutation}
      submitLabel={text.rotate}
      danger={overlapHours === 0}
      onSubmit={rotateSecret}
      onCancel={onClose}
    >
      <p>{isRotationActive ? text.rotationInProgress : text.rotateDescription}</p>
      <fieldset>
        <legend>{text.overlap}</legend>
        {overlapOptions.map((option) => (
          <ChoiceField
            key={option}
            type="radio"
            name="overlap"
            label={text.overlaps[option]}
            checked={option === overlapHours}
            onChange={() => setOverlapHours(option)}
          />
        ))}
      </fieldset>
      {overlapHours === 0 && <Notice variant="warning">{text.revokeWarning}</Notice>}
    </Form>
  );
}
