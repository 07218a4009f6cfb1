import { RotateCw } from 'lucide-preact';
import type { Event, EventRoute } from '../../../client/index.ts';
import { toResourceRequest, useApiMutation } from '../../state/api.ts';
import { buildHref } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { ChoiceField, Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { Table, TruncatedText } from '../../ui/table.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { formatCondition } from '../endpoints/filter-editor.tsx';

interface RoutedEvent {
  event: Event;
  routes: EventRoute[];
}

/** Says why the event has no delivery for an endpoint. */
export function UnsentEndpoints({ routes }: Pick<RoutedEvent, 'routes'>) {
  const text = getText().routing;
  const rows = routes.flatMap(({ reason, ...route }) =>
    reason && reason !== 'test_event' ? { ...route, reason, id: route.endpoint_id } : [],
  );
  if (rows.length === 0) return null;
  return (
    <Card title={text.title}>
      <Table
        rows={rows}
        empty={null}
        columns={[
          {
            header: getText().fields.endpoint,
            priority: 'primary',
            renderCell: ({ id, url }) => <TruncatedText text={url} href={buildHref(`/endpoints/${id}`)} />,
          },
          {
            header: text.reason,
            priority: 'primary',
            renderCell: ({ reason, failed_condition }) => (
              <>
                {text.reasons[reason]}
                {failed_condition && <small>{getText().filter.fails(formatCondition(failed_condition))}</small>}
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}

export function ReplayEventButton({ event, routes }: RoutedEvent) {
  const replayable = routes.filter(({ can_replay }) => can_replay);
  if (replayable.length === 0) return null;
  return (
    <DialogButton
      primary
      label={getText().events.replay}
      icon={RotateCw}
      content={ReplayForm}
      props={{ event, routes: replayable }}
    />
  );
}

function ReplayForm({ event, routes, onClose }: RoutedEvent & DialogContentProps) {
  const text = getText().events;
  const mutation = useApiMutation('POST /v1/events/{id}/replay', ({ deliveries }) => {
    onClose();
    showSuccessToast(text.replayed(deliveries.length));
  });
  const describeDelivery = ({ delivery_id }: EventRoute) => {
    const status = event.deliveries.find(({ id }) => id === delivery_id)?.status;
    return status ? getText().status[status] : text.noDeliveries;
  };
  return (
    <Form
      mutation={mutation}
      submitLabel={text.replay}
      onSubmit={({ endpoint_id }) => mutation.mutate({ ...toResourceRequest(event), body: { endpoint_id } })}
      onCancel={onClose}
    >
      <fieldset>
        <legend>{text.replayTo}</legend>
        {routes.map((route) => (
          <ChoiceField
            key={route.endpoint_id}
            type="radio"
            name="endpoint_id"
            required
            defaultChecked={routes.length === 1}
            value={route.endpoint_id}
            label={route.url}
            hint={describeDelivery(route)}
          />
        ))}
        {routes.length > 1 && (
          <ChoiceField type="radio" name="endpoint_id" value="" label={text.replayToAll} hint={text.replayToAllHint} />
        )}
      </fieldset>
    </Form>
  );
}
