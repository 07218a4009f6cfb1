import { Pencil } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Merchant } from '../../../client/index.ts';
import { LANGUAGES } from '../../../domain/enums.ts';
import { useApiMutation, useApiQuery } from '../../state/api.ts';
import { buildHref, buildListHref } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { CopyableId } from '../../ui/copy.tsx';
import { DialogButton, type DialogContentProps } from '../../ui/dialog.tsx';
import { QueryResult } from '../../ui/feedback.tsx';
import { Field, Form, type FormValues, SelectField } from '../../ui/form.tsx';
import { Card, DescriptionItem, Page } from '../../ui/layout.tsx';
import { LANGUAGE_NAMES } from '../../ui/sidebar.tsx';
import { MerchantKeys, SignInLinks } from './merchant-access.tsx';

export function MerchantDetail({ id }: { id: string }) {
  const merchant = useApiQuery('GET /v1/merchants/{id}', { params: { id } });
  return <QueryResult query={merchant}>{(merchant) => <MerchantPage merchant={merchant} />}</QueryResult>;
}

function MerchantPage({ merchant }: { merchant: Merchant }) {
  const text = getText().merchants;
  const { id, name, notification_email, language } = merchant;
  const selectLink = (
    <a class="button primary" href={buildHref('/endpoints', { merchant: id })}>
      {text.selectMerchant}
    </a>
  );
  const editButton = (
    <DialogButton label={getText().endpoint.edit} icon={Pencil} content={MerchantForm} props={{ merchant }} />
  );
  return (
    <Page
      title={name}
      subtitle={<CopyableId value={id} />}
      back={{ label: text.title, href: buildListHref('/merchants') }}
      actions={selectLink}
    >
      <Card title={getText().endpoint.settings} actions={editButton}>
        <dl class="description-list">
          <DescriptionItem label={text.email}>{notification_email ?? text.noEmail}</DescriptionItem>
          <DescriptionItem label={text.emailLanguage}>{LANGUAGE_NAMES[language]}</DescriptionItem>
        </dl>
      </Card>
      <MerchantKeys id={id} />
      <SignInLinks id={id} />
    </Page>
  );
}

function MerchantForm({ merchant, onClose }: { merchant: Merchant } & DialogContentProps) {
  const text = getText().merchants;
  const [opened] = useState(merchant);
  const mutation = useApiMutation('PATCH /v1/merchants/{id}', onClose);
  function saveChanges(values: FormValues) {
    const changes = Object.entries(values)
      .map(([name, value = null]) => [name, value])
      .filter(([name, value]) => value !== opened[name as keyof Merchant]);
    mutation.mutate({ params: { id: opened.id }, body: Object.fromEntries(changes) });
  }
  return (
    <Form mutation={mutation} submitLabel={getText().editor.save} onSubmit={saveChanges} onCancel={onClose}>
      <Field label={text.name} name="name" required defaultValue={opened.name} />
      <Field
        label={text.email}
        hint={text.emailHint}
        name="notification_email"
        inputMode="email"
        defaultValue={opened.notification_email ?? undefined}
      />
      <SelectField
        label={text.emailLanguage}
        name="language"
        defaultValue={opened.language}
        options={LANGUAGES.map((code) => [code, LANGUAGE_NAMES[code]])}
      />
    </Form>
  );
}
