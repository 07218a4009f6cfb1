import type { EmailSettings } from '../notifications/mailer.ts';
import type { ServiceContext } from '../services/context.ts';
import { type SendEmail, sendDueEmails } from '../services/emails.ts';
import { type Job, processPages } from './periodic.ts';

/** The mailer is loaded with the first email. */
export function createEmailJob(context: ServiceContext, settings: EmailSettings): Job {
  const sendEmail: SendEmail = async (notification) =>
    (await import('../notifications/mailer.ts')).sendEmail(notification, settings, context.settings.brand);
  return {
    name: 'emails',
    intervalMs: 1000,
    run: (signal) => processPages(signal, () => sendDueEmails(context, sendEmail, signal)),
  };
}
