import { KeyRound, Plus } from 'lucide-preact';
import { KEY_SCOPES } from '../../../domain/enums.ts';
import { useApiMutation, useApiQuery } from '../../state/api.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { EmptyState } from '../../ui/feedback.tsx';
import { Field, Form } from '../../ui/form.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { MutationButton } from '../../ui/mutation-button.tsx';
import { revealSecret } from '../../ui/secret-dialog.tsx';
import { getPageQuery, PagedTable, TruncatedText } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { showSuccessToast } from '../../ui/toasts.tsx';
import { getScopeColumn, readScopes, ScopeFields } from './scopes.tsx';

export function OperatorKeys() {
  const { operatorKeys: text, merchants } = getText();
  const keys = useApiQuery('GET /v1/operator_keys', { query: getPageQuery() });
  return (
    <Page
      title={text.title}
      subtitle={text.subtitle}
      actions={<DialogButton primary label={merchants.addKey} icon={Plus} content={NewKeyForm} props={{}} />}
    >
      <Card>
        <PagedTable
          query={keys}
          empty={<EmptyState icon={KeyRound} title={text.empty} />}
          columns={[
            { header: merchants.name, priority: 'primary', renderCell: ({ name }) => <TruncatedText text={name} /> },
            { header: merchants.key, renderCell: ({ hint }) => <code>••••{hint}</code> },
            getScopeColumn(),
            { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
            {
              header: '',
              renderCell: ({ id, hint }) => (
                <MutationButton
                  label={merchants.revoke}
                  warning={merchants.revokeWarning(hint)}
                  route="DELETE /v1/operator_keys/{id}"
                  request={{ params: { id } }}
                  onSuccess={() => showSuccessToast(merchants.revoked)}
                />
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function NewKeyForm({ onClose }: DialogContentProps) {
  const { operatorKeys: text, merchants } = getText();
  const mutation = useApiMutation('POST /v1/operator_keys', ({ api_key }) => {
    onClose();
    revealSecret({ title: merchants.key, secret: api_key, hint: text.keyHint });
  });
  return (
    <Form
      mutation={mutation}
      submitLabel={merchants.addKey}
      onSubmit={(values) => mutation.mutate({ body: { name: values.name ?? '', scopes: readScopes(values) } })}
      onCancel={onClose}
    >
      <Field label={merchants.name} name="name" required />
      <ScopeFields scopes={KEY_SCOPES} />
    </Form>
  );
}
