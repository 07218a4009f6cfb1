import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createTransport, type SendMailOptions } from 'nodemailer';
import type { Brand } from '../domain/brand.ts';
import type { Notification } from '../domain/email.ts';
import { LOGO_CONTENT_ID, renderEmail } from './email-content.ts';

export interface EmailSettings {
  destination: { smtpUrl: URL } | { directory: string };
  from: { name: string; address: string };
  consoleUrl: string;
}

const SMTP_TIMEOUT_MS = 15_000;

function buildMessage(notification: Notification, { from, consoleUrl }: EmailSettings, brand: Brand): SendMailOptions {
  const { logo } = brand;
  return {
    ...renderEmail(notification, brand, consoleUrl),
    from: { name: from.name || brand.name, address: from.address },
    to: { name: '', address: notification.to },
    // A crash can repeat an email, and mail clients merge those with one id.
    messageId: `<${notification.id}@${from.address.split('@').at(-1)}>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
    attachments: logo && [{ cid: LOGO_CONTENT_ID, content: Buffer.from(logo.bytes), contentType: logo.contentType }],
  };
}

/** Returns false if the recipient is rejected for good. Rejects if a retry may succeed. */
export async function sendEmail(notification: Notification, settings: EmailSettings, brand: Brand): Promise<boolean> {
  const { destination } = settings;
  const message = buildMessage(notification, settings, brand);
  if ('directory' in destination) {
    const { message: content } = await createTransport({
      streamTransport: true,
      buffer: true,
      newline: 'windows',
    }).sendMail(message);
    await mkdir(destination.directory, { recursive: true });
    await writeFile(join(destination.directory, `${notification.id}.eml`), content);
    return true;
  }

  // Credentials are sent only over TLS, unless the URL's query says otherwise.
  const url = new URL(destination.smtpUrl);
  const defaults = {
    requireTLS: url.username !== '',
    connectionTimeout: SMTP_TIMEOUT_MS,
    greetingTimeout: SMTP_TIMEOUT_MS,
    socketTimeout: SMTP_TIMEOUT_MS,
  };
  for (const [name, value] of Object.entries(defaults))
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(value));
  try {
    await createTransport(url.href).sendMail(message);
    return true;
  } catch (error) {
    const {
      command,
      responseCode = 0,
      response = '',
    } = error as { command?: string; responseCode?: number; response?: string };
    // The enhanced status 5.7.x is about the sender's authorization, which the operator can correct.
    if (command === 'RCPT TO' && responseCode >= 550 && !/^\d{3}[ -]5\.7\./.test(response)) return false;
    throw error;
  }
}
