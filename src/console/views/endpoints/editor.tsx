import { Store } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Endpoint } from '../../../client/index.ts';
import { NO_POLLING, toResourceRequest, useApiMutation, useApiQuery } from '../../state/api.ts';
import { buildHref, navigate, replaceRoute } from '../../state/navigation.ts';
import { isAllMerchantsScope } from '../../state/session.ts';
import { getText } from '../../text/index.ts';
import { EmptyState, QueryResult } from '../../ui/feedback.tsx';
import { ChoiceField, Field, Form, type FormValues } from '../../ui/form.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { revealSecret } from '../../ui/secret-dialog.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { OAuth2Fields, TlsFields } from './authentication.tsx';
import { EventPicker } from './event-picker.tsx';
import { FilterEditor } from './filter-editor.tsx';
import { HeaderRows, toHeaderRows, toHeaders } from './header-rows.tsx';
import {
  describeUrlChange,
  diffSettings,
  type EndpointSettings,
  hasConflict,
  readSettings,
  toCondition,
  toConditionRows,
} from './settings.ts';

export function NewEndpoint() {
  const createMutation = useApiMutation('POST /v1/webhook_endpoints', ({ id, secret }) =>
    revealSecret({
      title: getText().secret.title,
      secret,
      hint: getText().editor.secretHint,
      onClose: () => replaceRoute(buildHref(`/endpoints/${id}`)),
    }),
  );
  const back = { label: getText().endpoints.title, href: buildHref('/endpoints') };
  if (isAllMerchantsScope.value) return <EmptyState icon={Store} title={getText().endpoints.selectMerchant} />;
  const createEndpoint = ({ basic_auth, ...settings }: EndpointSettings, { secret }: FormValues) =>
    createMutation.mutate({ body: { ...settings, secret } });
  return (
    <Page title={getText().endpoints.add} back={back}>
      <EndpointForm mutation={createMutation} cancelHref={back.href} onSubmit={createEndpoint} />
    </Page>
  );
}

export function EditEndpoint({ id }: { id: string }) {
  const back = { label: getText().fields.endpoint, href: buildHref(`/endpoints/${id}`) };
  const endpoint = useApiQuery('GET /v1/webhook_endpoints/{id}', { params: { id } });
  const readLatest = async () => (await endpoint.refetch()).data;
  return (
    <Page title={getText().editor.title} back={back}>
      <QueryResult query={endpoint}>
        {(data) => <EndpointEditor endpoint={data} readLatest={readLatest} backHref={back.href} />}
      </QueryResult>
    </Page>
  );
}

function EndpointEditor({
  endpoint,
  readLatest,
  backHref,
}: {
  endpoint: Endpoint;
  readLatest: () => Promise<Endpoint | undefined>;
  backHref: string;
}) {
  const [opened] = useState(endpoint);
  const mutation = useApiMutation('PATCH /v1/webhook_endpoints/{id}', () => {
    showSuccessToast(getText().editor.saved);
    navigate(backHref);
  });

  async function saveChanges(settings: EndpointSettings) {
    const changes = diffSettings(opened, settings);
    const latest = (await readLatest()) ?? opened;
    // After a conflicting change the opened version is outdated, so the API rejects the request.
    const expected_version = (hasConflict(opened, latest, changes) ? opened : latest).version;
    mutation.mutate({ ...toResourceRequest(opened), body: { ...changes, expected_version } });
  }
  return <EndpointForm endpoint={opened} mutation={mutation} cancelHref={backHref} onSubmit={saveChanges} />;
}

interface EndpointFormProps {
  endpoint?: Endpoint;
  mutation: { isPending: boolean; error: Error | null };
  cancelHref: string;
  onSubmit: (settings: EndpointSettings, values: FormValues) => void;
}

function EndpointForm({ endpoint, mutation, cancelHref, onSubmit }: EndpointFormProps) {
  const text = getText().editor;
  const catalogue = useApiQuery('GET /v1/event_types', endpoint ? { merchant: endpoint.merchant_id } : {}, NO_POLLING);
  const [events, setEvents] = useState(endpoint?.events ?? ['*']);
  const [headers, setHeaders] = useState(toHeaderRows(endpoint?.headers ?? []));
  const [conditions, setConditions] = useState(toConditionRows(endpoint?.filter));
  const [urlChange, setUrlChange] = useState({ isOriginChanged: false, dropsBasicAuth: false });
  const submitSettings = (values: FormValues) =>
    onSubmit(
      readSettings(values, { events, headers: toHeaders(headers), filter: conditions.map(toCondition) }),
      values,
    );

  return (
    <Card>
      <Form
        mutation={mutation}
        submitLabel={endpoint ? text.save : getText().endpoints.add}
        onSubmit={submitSettings}
        onCancel={() => navigate(cancelHref)}
      >
        <Field
          label={text.url}
          hint={text.urlHint}
          name="url"
          inputMode="url"
          autocapitalize="off"
          placeholder="https://example.com/webhooks"
          required
          defaultValue={endpoint?.url}
          onInput={({ currentTarget }) => endpoint && setUrlChange(describeUrlChange(currentTarget.value, endpoint))}
        />
        {endpoint?.basic_auth && (
          <ChoiceField
            type="checkbox"
            name="basic_auth"
            required={urlChange.dropsBasicAuth}
            label={text.removeBasicAuth}
            hint={text.removeBasicAuthHint}
          />
        )}
        <Field label={text.description} name="description" defaultValue={endpoint?.description} />
        <QueryResult query={catalogue}>
          {({ data }) => <EventPicker catalogue={data} events={events} onChange={setEvents} />}
        </QueryResult>
        <details open={Boolean(endpoint)}>
          <summary>{text.advanced}</summary>
          <div class="form">
            <FilterEditor endpoint={endpoint} rows={conditions} onChange={setConditions} />
            <ChoiceField
              type="checkbox"
              name="ordered"
              label={text.ordered}
              hint={text.orderedHint}
              defaultChecked={endpoint?.ordered}
            />
            <HeaderRows rows={headers} isOriginChanged={urlChange.isOriginChanged} onChange={setHeaders} />
            <div class="field-row">
              <Field
                label={text.concurrency}
                hint={text.concurrencyHint}
                name="max_concurrency"
                type="number"
                required={Boolean(endpoint)}
                defaultValue={endpoint?.max_concurrency}
              />
              <Field
                label={text.rateLimit}
                hint={text.rateLimitHint}
                name="rate_limit"
                type="number"
                defaultValue={endpoint?.rate_limit ?? undefined}
              />
            </div>
            {!endpoint && <Field label={text.importSecret} hint={text.importSecretHint} name="secret" />}
            <TlsFields endpoint={endpoint} />
            <OAuth2Fields endpoint={endpoint} />
          </div>
        </details>
      </Form>
    </Card>
  );
}
