// A merchant's API keys and sign-in links.
import { KeyRound, Link, Plus } from 'lucide-preact';
import { CONSOLE_VIEWS, MERCHANT_KEY_SCOPES } from '../../../domain/enums.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { useApiMutation, useApiQuery } from '../../state/api.ts';
import { formatDateTime } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { EmptyState, QueryResult } from '../../ui/feedback.tsx';
import { Field, Form, type FormValues, SelectField } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { revealSecret } from '../../ui/secret-dialog.tsx';
import { getPageQuery, PagedTable, Table, TruncatedText } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { getScopeColumn, readScopes, ScopeFields } from './scopes.tsx';

const readGrant = (values: FormValues) => ({ label: values.label, scopes: readScopes(values) });

function GrantFields() {
  const text = getText().access;
  return (
    <>
      <Field label={text.label} hint={text.labelHint} name="label" />
      <ScopeFields scopes={MERCHANT_KEY_SCOPES} defaultChecked />
    </>
  );
}

export function MerchantKeys({ id }: { id: string }) {
  const text = getText().merchants;
  const keys = useApiQuery('GET /v1/merchants/{id}/keys', { params: { id }, query: getPageQuery() });
  return (
    <Card
      title={text.keys}
      actions={<DialogButton label={text.addKey} icon={Plus} content={NewKeyForm} props={{ id }} />}
    >
      <PagedTable
        query={keys}
        empty={<EmptyState icon={KeyRound} title={text.noKeys} />}
        columns={[
          {
            header: text.key,
            priority: 'primary',
            renderCell: ({ hint, label }) => (
              <>
                <code>••••{hint}</code>
                {label && (
                  <small>
                    <TruncatedText text={label} />
                  </small>
                )}
              </>
            ),
          },
          getScopeColumn(),
          { header: 'ID', priority: 'secondary', renderCell: (key) => <code>{key.id}</code> },
          { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
          {
            header: '',
            renderCell: (key) => (
              <MutationButton
                label={text.revoke}
                warning={text.revokeWarning(key.hint)}
                route="DELETE /v1/merchants/{id}/keys/{key_id}"
                request={{ params: { id, key_id: key.id } }}
                onSuccess={() => showSuccessToast(text.revoked)}
              />
            ),
          },
        ]}
      />
    </Card>
  );
}

function NewKeyForm({ id, onClose }: { id: string } & DialogContentProps) {
  const text = getText().merchants;
  const mutation = useApiMutation('POST /v1/merchants/{id}/keys', ({ api_key }) => {
    onClose();
    revealSecret({ title: text.key, secret: api_key, hint: text.keyHint });
  });
  return (
    <Form
      mutation={mutation}
      submitLabel={text.addKey}
      onSubmit={(values) => mutation.mutate({ params: { id }, body: readGrant(values) })}
      onCancel={onClose}
    >
      <GrantFields />
    </Form>
  );
}

export function SignInLinks({ id }: { id: string }) {
  const text = getText().access;
  const links = useApiQuery('GET /v1/merchants/{id}/sign_in_links', {
    params: { id },
    query: { limit: LIMITS.pageSize },
  });
  return (
    <Card
      title={text.links}
      actions={<DialogButton label={getText().merchants.createLink} icon={Link} content={NewLinkForm} props={{ id }} />}
    >
      <QueryResult query={links}>
        {({ data }) => (
          <Table
            rows={data}
            empty={<EmptyState icon={Link} title={text.noLinks} />}
            columns={[
              {
                header: text.label,
                priority: 'primary',
                renderCell: (link) => <TruncatedText text={link.label ?? link.id} />,
              },
              getScopeColumn(),
              { header: text.expires, renderCell: ({ expires_at }) => <Time at={expires_at} /> },
              {
                header: '',
                renderCell: (link) => (
                  <MutationButton
                    label={text.revokeLink}
                    warning={text.revokeLinkWarning}
                    route="DELETE /v1/merchants/{id}/sign_in_links/{link_id}"
                    request={{ params: { id, link_id: link.id } }}
                  />
                ),
              },
            ]}
          />
        )}
      </QueryResult>
    </Card>
  );
}

function NewLinkForm({ id, onClose }: { id: string } & DialogContentProps) {
  const { merchants, access: text } = getText();
  const mutation = useApiMutation('POST /v1/merchants/{id}/sign_in_links', ({ url, expires_at }) => {
    onClose();
    revealSecret({ title: merchants.link, secret: url, hint: merchants.linkHint(formatDateTime(expires_at)) });
  });
  const createLink = (values: FormValues) =>
    mutation.mutate({
      params: { id },
      body: { ...readGrant(values), view: values.view, expires_in_seconds: Number(values.expires_in_seconds) },
    });
  return (
    <Form mutation={mutation} submitLabel={merchants.createLink} onSubmit={createLink} onCancel={onClose}>
      <div class="field-row">
        <SelectField
          label={text.view}
          name="view"
          options={CONSOLE_VIEWS.map((view) => [view, getText()[view].title])}
        />
        <SelectField
          label={text.lifetime}
          name="expires_in_seconds"
          defaultValue="3600"
          options={Object.entries(text.lifetimes)}
        />
      </div>
      <GrantFields />
    </Form>
  );
}
