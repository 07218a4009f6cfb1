// An endpoint's TLS and OAuth2 settings: their summary, their expiry and their fields in the editor.
import type { Endpoint } from '../../../client/index.ts';
import { DAY_MS, formatTimestamp } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { Notice } from '../../ui/feedback.tsx';
import { ChoiceField, Field, TextAreaField } from '../../ui/form.tsx';
import { DescriptionItem } from '../../ui/layout.tsx';

const EXPIRY_NOTICE_MS = 30 * DAY_MS;

const listCertificates = ({ tls }: Endpoint) =>
  (['client_certificate', 'ca_certificate'] as const).flatMap((name) =>
    tls?.[name] ? { ...tls[name], label: getText().tls[name] } : [],
  );

export function CertificateNotices({ endpoint }: { endpoint: Endpoint }) {
  const text = getText().tls;
  return (
    <>
      {listCertificates(endpoint).map(({ label, expires_at }) => {
        const remainingMs = Date.parse(expires_at) - Date.now();
        const describe = remainingMs > 0 ? text.expires : text.expired;
        return (
          remainingMs < EXPIRY_NOTICE_MS && (
            <Notice key={label} variant={remainingMs > 0 ? 'warning' : 'error'} title={label}>
              {describe(formatTimestamp(expires_at))} {text.renewHint}
            </Notice>
          )
        );
      })}
    </>
  );
}

export function AuthenticationItems({ endpoint }: { endpoint: Endpoint }) {
  const { basic_auth, oauth2 } = endpoint;
  return (
    <>
      <DescriptionItem label={getText().endpoint.authentication} hint={oauth2?.token_url}>
        {oauth2 ? `OAuth2 · ${oauth2.client_id}` : basic_auth && 'HTTP Basic'}
      </DescriptionItem>
      {listCertificates(endpoint).map(({ label, subject, fingerprint, expires_at }) => (
        <DescriptionItem key={label} label={label} hint={<code>SHA-256 {fingerprint}</code>}>
          {subject}
          <p>{getText().tls.expires(formatTimestamp(expires_at))}</p>
        </DescriptionItem>
      ))}
    </>
  );
}

export function TlsFields({ endpoint }: { endpoint?: Endpoint }) {
  const text = getText().tls;
  return (
    <details>
      <summary>{text.title}</summary>
      <fieldset name="tls" class="form" aria-label={text.title}>
        <small>{endpoint?.tls ? text.replaceHint : text.hint}</small>
        <TextAreaField
          label={text.client_certificate}
          name="tls.client_certificate"
          placeholder="-----BEGIN CERTIFICATE-----"
        />
        <TextAreaField label={text.client_key} name="tls.client_key" placeholder="-----BEGIN PRIVATE KEY-----" />
        <TextAreaField
          label={text.ca_certificate}
          name="tls.ca_certificate"
          placeholder="-----BEGIN CERTIFICATE-----"
        />
        {endpoint?.tls && <ChoiceField type="checkbox" name="remove_tls" label={text.remove} />}
      </fieldset>
    </details>
  );
}

export function OAuth2Fields({ endpoint }: { endpoint?: Endpoint }) {
  const text = getText().oauth2;
  const stored = endpoint?.oauth2;
  return (
    <details>
      <summary>{text.title}</summary>
      <fieldset name="oauth2" class="form" aria-label={text.title}>
        <Field label={text.token_url} name="oauth2.token_url" inputMode="url" defaultValue={stored?.token_url} />
        <div class="field-row">
          <Field label={text.client_id} name="oauth2.client_id" defaultValue={stored?.client_id} />
          <Field
            label={text.client_secret}
            hint={stored ? text.secretHint : undefined}
            name="oauth2.client_secret"
            type="password"
            autocomplete="new-password"
          />
        </div>
        <div class="field-row">
          <Field label={text.scope} name="oauth2.scope" defaultValue={stored?.scope ?? undefined} />
          <Field label={text.audience} name="oauth2.audience" defaultValue={stored?.audience ?? undefined} />
        </div>
        {stored && <ChoiceField type="checkbox" name="remove_oauth2" label={text.remove} />}
      </fieldset>
    </details>
  );
}
