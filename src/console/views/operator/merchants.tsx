import { Plus, Store } from 'lucide-preact';
import { useApiMutation, useApiQuery } from '../../state/api.ts';
import { buildCurrentHref, buildHref, currentRoute, navigate, replaceRoute } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { EmptyState } from '../../ui/feedback.tsx';
import { Field, Form } from '../../ui/form.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { revealSecret } from '../../ui/secret-dialog.tsx';
import { getPageQuery, PagedTable, RowLink } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';

export function Merchants() {
  const text = getText().merchants;
  const { search } = currentRoute.value.params;
  const merchants = useApiQuery('GET /v1/merchants', { query: { search, ...getPageQuery() } });
  const createButton = <DialogButton primary label={text.create} icon={Plus} content={NewMerchantForm} props={{}} />;
  return (
    <Page title={text.title} subtitle={text.subtitle} actions={createButton}>
      <Card>
        <div class="filters">
          <input
            type="search"
            aria-label={getText().common.search}
            placeholder={text.search}
            value={search ?? ''}
            onInput={({ currentTarget }) =>
              replaceRoute(buildCurrentHref({ search: currentTarget.value, cursor: undefined }))
            }
          />
        </div>
        <PagedTable
          query={merchants}
          empty={<EmptyState icon={Store} title={search ? getText().filters.noMatches : text.empty} />}
          columns={[
            {
              header: getText().common.merchant,
              priority: 'primary',
              renderCell: ({ id, name }) => (
                <RowLink href={buildHref(`/merchants/${id}`)} name={name} detail={<code>{id}</code>} />
              ),
            },
            { header: getText().fields.created, renderCell: ({ created_at }) => <Time at={created_at} /> },
            {
              header: '',
              renderCell: ({ id }) => <a href={buildHref('/endpoints', { merchant: id })}>{text.selectMerchant}</a>,
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function NewMerchantForm({ onClose }: DialogContentProps) {
  const text = getText().merchants;
  const createMutation = useApiMutation('POST /v1/merchants', ({ id, api_key }) => {
    onClose();
    revealSecret({
      title: text.key,
      secret: api_key,
      hint: text.keyHint,
      onClose: () => navigate(buildHref(`/merchants/${id}`)),
    });
  });
  return (
    <Form
      mutation={createMutation}
      submitLabel={text.create}
      onSubmit={({ name = '', id }) => createMutation.mutate({ body: { name, id } })}
      onCancel={onClose}
    >
      <Field label={text.name} name="name" required />
      <Field label={text.id} hint={text.idHint} name="id" />
    </Form>
  );
}
