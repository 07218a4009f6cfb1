import { useMutation } from '@tanstack/preact-query';
import { Download, FlaskConical } from 'lucide-preact';
import { OPERATOR_MERCHANT, TEST_EVENT_TYPE } from '../../../domain/enums.ts';
import { downloadEventExport, NO_POLLING, useApiMutation, useApiQuery } from '../../state/api.ts';
import { buildHref, navigate } from '../../state/navigation.ts';
import { identity, isAllMerchantsScope, selectedMerchantId } from '../../state/session.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { Form, SelectField } from '../../ui/form.tsx';
import { showErrorToast } from '../../ui/toasts.tsx';
import { getEventFilters } from '../filters.tsx';

export function EventListActions() {
  const text = getText().events;
  const download = useMutation({ mutationFn: () => downloadEventExport(getEventFilters()), onError: showErrorToast });
  const canSendSample =
    identity.value?.mode !== 'live' && !isAllMerchantsScope.value && selectedMerchantId.value !== OPERATOR_MERCHANT;
  return (
    <>
      <button type="button" aria-disabled={download.isPending} onClick={() => download.isPending || download.mutate()}>
        <Download />
        {text.export}
      </button>
      {canSendSample && (
        <DialogButton primary label={text.sendSample} icon={FlaskConical} content={SampleForm} props={{}} />
      )}
    </>
  );
}

function SampleForm({ onClose }: DialogContentProps) {
  const catalogue = useApiQuery('GET /v1/event_types', {}, NO_POLLING).data?.data ?? [];
  const mutation = useApiMutation('POST /v1/sample_events', ({ id }) => navigate(buildHref(`/events/${id}`)));
  const options = catalogue
    .filter(({ name }) => name !== TEST_EVENT_TYPE)
    .map(({ name }): [string, string] => [name, name]);
  return (
    <Form
      mutation={mutation}
      submitLabel={getText().events.sendSample}
      onSubmit={({ type = '' }) => mutation.mutate({ body: { type } })}
      onCancel={onClose}
    >
      <SelectField label={getText().fields.event_type} name="type" options={options} />
    </Form>
  );
}
