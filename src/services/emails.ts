// An email is stored in the transaction of the change that it reports, and sent later, outside any transaction.
import type { Alert } from '../domain/built-in-event-types.ts';
import {
  getEmailKind,
  isEmailCurrent,
  isFailureEmail,
  isWidespreadFailure,
  type Notification,
} from '../domain/email.ts';
import type { Endpoint } from '../domain/endpoint.ts';
import { getExpiryTime } from '../domain/endpoint-tls.ts';
import { getIdTimestamp } from '../domain/ids.ts';
import { countActiveEndpoints, deleteEmail, findDueEmails, findLastSentKind, updateEmail } from '../store/emails.ts';
import { findEndpoint } from '../store/endpoints.ts';
import { findMerchant } from '../store/merchants.ts';
import type { EmailRow } from '../store/tables.ts';
import type { ServiceContext } from './context.ts';
import { decryptCredentials } from './endpoint-credentials.ts';
import { HOUR_MS, truncateToHour } from './endpoint-stats.ts';

/** Resolves to false if the recipient is rejected for good, and rejects if a retry may succeed. */
export type SendEmail = (notification: Notification) => Promise<boolean>;

const PAGE_SIZE = 50;
/** Exceeds the SMTP timeouts, so that no second process takes an email that is being sent. */
const FIRST_RETRY_MS = 2 * 60_000;
const MAX_AGE_MS = 7 * 24 * HOUR_MS;

export function buildEmails({ ids, clock }: ServiceContext, endpoint: Endpoint, alert: Alert): EmailRow[] {
  const kind = getEmailKind(alert);
  const { id: endpoint_id, merchant_id } = endpoint;
  return kind
    ? [{ id: ids.generateId('eml'), merchant_id, endpoint_id, kind, attempts: 0, next_attempt_at: clock.now() }]
    : [];
}

/** Returns undefined if the email is outdated, or has no recipient. */
async function loadNotification(context: ServiceContext, email: EmailRow): Promise<Notification | undefined> {
  const { database, clock } = context;
  const { id, kind } = email;
  const merchant = await findMerchant(database, email.merchant_id);
  const endpoint = await findEndpoint(database, email.merchant_id, email.endpoint_id);
  if (!merchant?.notification_email || !endpoint || clock.now() - getIdTimestamp(id) > MAX_AGE_MS) return undefined;
  if (!isEmailCurrent(kind, endpoint, await findLastSentKind(database, email))) return undefined;
  const { tls } = decryptCredentials(context, endpoint);
  if (kind === 'certificate_expiring' && !tls) return undefined;
  const { notification_email: to, language, name: merchantName } = merchant;
  return { id, kind, to, language, merchantName, endpoint, certificateExpiresAt: tls && getExpiryTime(tls) };
}

/** Sends a page of the due emails. Returns whether a further page may remain. */
export async function sendDueEmails(
  context: ServiceContext,
  sendEmail: SendEmail,
  signal: AbortSignal,
): Promise<boolean> {
  const { database, clock, log } = context;
  const emails = await findDueEmails(database, clock.now(), PAGE_SIZE);
  const isOutage =
    emails.some(({ kind }) => isFailureEmail(kind)) &&
    isWidespreadFailure(await countActiveEndpoints(database, truncateToHour(clock.now() - HOUR_MS)));
  const changeEmail = (email: EmailRow, changes: Partial<EmailRow>) =>
    database.runTransaction((transaction) => updateEmail(transaction, email, changes));
  const dropEmail = ({ id }: EmailRow) => database.runTransaction((transaction) => deleteEmail(transaction, id));

  for (const email of emails) {
    if (signal.aborted) break;
    // A withheld email is sent later if its endpoint still fails then.
    const isWithheld = isOutage && isFailureEmail(email.kind);
    const delayMs = isWithheld ? FIRST_RETRY_MS : Math.min(FIRST_RETRY_MS * 2 ** email.attempts, HOUR_MS);
    const claimed = {
      ...email,
      attempts: email.attempts + Number(!isWithheld),
      next_attempt_at: clock.now() + delayMs,
    };
    if (!(await changeEmail(email, claimed)) || isWithheld) continue;

    const notification = await loadNotification(context, email);
    if (notification && (await sendEmail(notification))) {
      await changeEmail(claimed, { next_attempt_at: null });
    } else {
      if (notification) log.warn({ merchant_id: email.merchant_id }, 'the SMTP server rejected notification_email');
      await dropEmail(email);
    }
  }
  return emails.length === PAGE_SIZE;
}
