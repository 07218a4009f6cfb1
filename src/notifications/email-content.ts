import escapeHtml from 'escape-html';
import type { Brand } from '../domain/brand.ts';
import { isFailureEmail, type Notification } from '../domain/email.ts';
import { EMAIL_TEXTS } from './email-text.ts';

export const LOGO_CONTENT_ID = 'logo@payhook';

/** A line break in a name could pass for a line of Payhook's own. */
const toSingleLine = (text: string): string => text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ');

function listFacts({ kind, language, merchantName, endpoint, certificateExpiresAt }: Notification): string[] {
  const { labels, errors, describeStatus } = EMAIL_TEXTS[language];
  const { last_failure: failure } = endpoint;
  // A path or a query can hold a token.
  const facts = [labels.merchant + merchantName, `${labels.endpoint}${new URL(endpoint.url).origin} (${endpoint.id})`];
  if (isFailureEmail(kind) && failure) {
    facts.push(
      labels.cause +
        (failure.error_code ? errors[failure.error_code] : describeStatus(failure.response_code as number)),
    );
  }
  if (kind === 'certificate_expiring' && certificateExpiresAt)
    facts.push(labels.expiry + new Date(certificateExpiresAt).toISOString().slice(0, 10));
  return facts.map(toSingleLine);
}

export function renderEmail(
  notification: Notification,
  brand: Brand,
  consoleUrl: string,
): { subject: string; text: string; html: string } {
  const { kinds, labels } = EMAIL_TEXTS[notification.language];
  const { subject, advice } = kinds[notification.kind];
  const facts = listFacts(notification);
  const link = `${consoleUrl}/#/endpoints/${notification.endpoint.id}`;
  const logo = brand.logo ? `<img src="cid:${LOGO_CONTENT_ID}" alt="" height="28"> ` : '';
  return {
    subject: `[${brand.name}] ${subject}`,
    text: [subject, facts.join('\n'), advice, `${labels.link}\n${link}`].join('\n\n'),
    html: `<!doctype html><html lang="${notification.language}"><body style="font-family:sans-serif">
<p style="border-bottom:3px solid ${brand.color ?? '#4f46e5'};padding-bottom:8px">${logo}<b>${escapeHtml(brand.name)}</b></p>
<h2>${subject}</h2><p>${facts.map(escapeHtml).join('<br>')}</p><p>${advice}</p>
<p><a href="${escapeHtml(link)}">${labels.link}</a></p></body></html>`,
  };
}
