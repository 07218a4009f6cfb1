import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { expect } from 'vitest';
import { sendEmail } from '../../../src/notifications/mailer.ts';
import { expectSuccess } from '../../support/api.ts';
import { publishMany, waitForDeliveries } from '../../support/deliveries.ts';
import { createTest } from '../../support/in-process.ts';
import { createTempDirectory, waitUntil } from '../../support/processes.ts';
import { DAY_MS, HOUR_MS, runJob, updateEndpoint } from '../services/fixtures.ts';

const MARKUP_NAME = '<b>Tea</b>\r\nBcc: other@example.com';

const test = createTest({
  PAYHOOK_RETRY_SCHEDULE: '20d',
  PAYHOOK_RETRY_WINDOW: '200d',
  PAYHOOK_RETENTION: '300d',
  PAYHOOK_PUBLIC_URL: 'https://pay.example/hooks',
  PAYHOOK_EMAIL_FROM: 'webhooks@pay.example',
  PAYHOOK_BRAND_NAME: 'Pay & Co',
}).extend({
  /** A Payhook of its own, and its SMTP server. With `smtp.rejection`, the server rejects each recipient. */
  async mail({ launch }, use) {
    const smtp = { messages: [], rejection: undefined, rejectedCount: 0 };
    const server = new SMTPServer({
      disabledCommands: ['STARTTLS', 'AUTH'],
      disableReverseLookup: true,
      onRcptTo(_address, _session, done) {
        if (smtp.rejection) smtp.rejectedCount++;
        done(smtp.rejection && Object.assign(new Error('Rejected'), { responseCode: smtp.rejection }));
      },
      async onData(stream, { envelope }, done) {
        smtp.messages.push({
          ...(await simpleParser(stream)),
          recipients: envelope.rcptTo.map(({ address }) => address),
        });
        done();
      },
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const payhook = await launch({ PAYHOOK_SMTP_URL: `smtp://127.0.0.1:${server.server.address().port}` });

    async function createRecipient(url, fields = {}) {
      const merchant = await payhook.createMerchant();
      await expectSuccess(
        payhook.operator.patch(`/v1/merchants/${merchant.id}`, {
          notification_email: `${merchant.id}@shop.example`,
          ...fields,
        }),
      );
      const endpoint = await merchant.addEndpoint(url);
      const sendEvents = async (count) =>
        waitForDeliveries(merchant, await publishMany(payhook, merchant, count), { attempts: 1 });
      return { ...merchant, endpoint, sendEvents };
    }
    /** Returns once no email is due or being sent. */
    async function listSubjects(expectedCount) {
      await runJob(payhook, 'emails');
      await waitUntil(`${expectedCount} emails`, () => smtp.messages.length >= expectedCount);
      return smtp.messages.map(({ subject }) => subject);
    }
    await use({ smtp, payhook, createRecipient, listSubjects });
    await payhook.stop();
    server.close();
  },
});

test('one email is sent for each state change, with the cause and no secret', async ({ mail, receiver }) => {
  const merchant = await mail.createRecipient(`${receiver.url}?token=hidden`, { name: MARKUP_NAME });
  const responses = [
    [500, 8],
    [200, 2],
    [410, 1],
  ];
  for (const [index, [status, count]] of responses.entries()) {
    receiver.respond(status);
    await merchant.sendEvents(count);
    await mail.listSubjects(index + 1);
  }
  await updateEndpoint(merchant, merchant.endpoint, { enabled: true });
  await updateEndpoint(merchant, merchant.endpoint, { enabled: false });

  expect(await mail.listSubjects(3)).toEqual(
    ['is failing', 'has recovered', 'was disabled'].map((state) => `[Pay & Co] Your webhook endpoint ${state}`),
  );
  const [{ text, html, recipients, from }] = mail.smtp.messages;
  expect([recipients, from.value]).toEqual([
    [`${merchant.id}@shop.example`],
    [{ name: 'Pay & Co', address: 'webhooks@pay.example' }],
  ]);
  expect(text).toContain('Account: <b>Tea</b> Bcc: other@example.com\n');
  expect(text).toContain('HTTP 500');
  expect(text).toContain(`https://pay.example/hooks/#/endpoints/${merchant.endpoint.id}`);
  expect(html).toContain('&lt;b&gt;Tea&lt;/b&gt;');
  expect(text + html).not.toMatch(/hidden|whsec_|token/);
});

test('an email outlasts an SMTP outage, in the merchant’s language', async ({ mail, receiver }) => {
  const merchant = await mail.createRecipient(receiver.url, { language: 'zh' });
  mail.smtp.rejection = 451;
  mail.payhook.clock.advance(91 * DAY_MS);
  await runJob(mail.payhook, 'stale secrets');
  await expect.poll(() => mail.smtp.rejectedCount).toBe(1);

  mail.smtp.rejection = undefined;
  mail.payhook.clock.advance(HOUR_MS);

  expect(await mail.listSubjects(1)).toEqual(['[Pay & Co] 您的签名密钥需要轮换']);
  expect(mail.smtp.messages[0].text).toContain(merchant.endpoint.id);
});

test('an email to an unknown mailbox is not retried', async ({ mail, receiver }) => {
  mail.smtp.rejection = 550;
  receiver.respond(410);
  await (await mail.createRecipient(receiver.url)).sendEvents(1);

  await expect.poll(mail.payhook.output).toContain('rejected notification_email');
  await expect
    .poll(() => mail.payhook.application.context.database.kysely.selectFrom('emails').selectAll().execute())
    .toEqual([]);
});

test('failure emails are withheld while most endpoints fail, and sent for one that still fails afterwards', async ({
  mail,
  receiver,
}) => {
  const merchants = await Array.fromAsync({ length: 3 }, () => mail.createRecipient(receiver.url));
  receiver.respond(500);
  for (const count of [1, 4]) for (const merchant of merchants) await merchant.sendEvents(count);
  expect(await mail.listSubjects(0)).toEqual([]);

  receiver.respond(200);
  for (const merchant of merchants.slice(1)) await merchant.sendEvents(1);
  mail.payhook.clock.advance(HOUR_MS / 4);

  expect(await mail.listSubjects(1)).toEqual([expect.stringContaining('is failing')]);
  expect(mail.smtp.messages[0].recipients).toEqual([`${merchants[0].id}@shop.example`]);
});

test('without SMTP an email is an .eml file', async () => {
  const directory = join(createTempDirectory('data'), 'emails');
  const notification = {
    id: 'eml_1',
    kind: 'certificate_expiring',
    to: 'a@shop.example',
    language: 'en',
    merchantName: 'Shop',
    certificateExpiresAt: Date.UTC(2027, 1, 3),
    endpoint: { id: 'ep_1', url: 'https://shop.example/' },
  };
  const brand = { name: 'Pay', color: '#0a7d55', logo: { bytes: Buffer.from('logo'), contentType: 'image/png' } };

  await sendEmail(
    notification,
    { destination: { directory }, from: { name: '', address: 'b@pay.example' }, consoleUrl: 'https://pay.example' },
    brand,
  );

  expect(readdirSync(directory)).toEqual(['eml_1.eml']);
  expect(await simpleParser(readFileSync(join(directory, 'eml_1.eml')))).toMatchObject({
    text: expect.stringContaining('2027-02-03'),
    html: expect.stringContaining('#0a7d55'),
    attachments: [{ contentType: 'image/png' }],
  });
});
