import Stripe from 'stripe';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import {
  clickButton,
  clickLink,
  closeSecretDialog,
  confirmAction,
  expectText,
  getTableRows,
  navigateToView,
  readSecret,
} from '../../support/console.ts';
import { test } from './fixtures.ts';

const verifyRequest = ({ body, headers }, secret) =>
  Stripe.webhooks.constructEvent(body, headers['x-paygate-signature'], secret);

test('a merchant adds an endpoint, copies its secret, and sees the response to a test event', async ({
  page,
  merchant,
  receiver,
}) => {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await expectText(page, 'No endpoints yet');
  await clickLink(page, 'Add endpoint');
  await page.getByLabel('Endpoint URL').fill('shop.example.com');
  await clickButton(page, 'Add endpoint');
  await expectText(page.getByRole('alert'), /url/i);
  await expect.poll(() => page.locator(':focus').getAttribute('name')).toBe('url');

  await page.getByLabel('Endpoint URL').fill(receiver.url);
  await page.getByLabel('All events').uncheck();
  await page.getByLabel('payment.refunded').check();
  await clickButton(page, 'Add endpoint');
  const secret = await readSecret(page);
  await clickButton(page, 'Copy');
  await expectText(page, 'Copied');
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(secret);
  await closeSecretDialog(page);

  receiver.respond('hang');
  await clickButton(page, 'Send test');
  await expectText(page, 'Waiting for your endpoint to respond');
  const request = await receiver.waitForRequest();
  request.response.end('thank you');
  await expectText(page.getByRole('dialog'), /Your endpoint responded with 200 in .*thank you/s);
  expect(verifyRequest(request, secret).type).toBe('webhook.test');
  expect(await page.content()).not.toContain(secret);
  expect((await expectSuccess(merchant.get('/v1/webhook_endpoints'))).data).toMatchObject([
    { events: ['payment.refunded'] },
  ]);
});

test('an edit preserves the stored credentials and header values', async ({ page, merchant, receiver }) => {
  const url = receiver.url.replace('//', '//shop:hunter2@');
  const { id } = await merchant.addEndpoint(url, { headers: { 'X-Token': 'stored' } });
  await navigateToView(page, `/endpoints/${id}`);
  await clickLink(page, 'Edit');
  await page.getByLabel('Description').fill('Orders');
  await page.getByLabel('payment.expired').uncheck();
  await clickButton(page, 'Add header');
  await page.getByLabel('Header name').last().fill('X-Shop');
  await page.getByLabel('Header value').last().fill('north');
  await page.getByLabel('Requests per second').fill('5');
  await clickButton(page, 'Save changes');
  await expectText(page, 'Changes saved');

  const { events, ...endpoint } = await expectSuccess(merchant.get(`/v1/webhook_endpoints/${id}`));
  expect(endpoint).toMatchObject({ description: 'Orders', rate_limit: 5 });
  expect(events.toSorted()).toEqual(
    ['failed', 'paid', 'refunded', 'reversed', 'succeeded', 'underpaid'].map((name) => `payment.${name}`),
  );
  await merchant.publish();
  expect((await receiver.waitForRequest()).headers).toMatchObject({
    authorization: `Basic ${btoa('shop:hunter2')}`,
    'x-token': 'stored',
    'x-shop': 'north',
  });
});

test('changing the URL’s origin requires the header values again', async ({ page, merchant, receiver }) => {
  const { id } = await merchant.addEndpoint('http://127.0.0.1:1/', { headers: { 'X-Token': 'old' } });
  await navigateToView(page, `/endpoints/${id}`);
  await clickLink(page, 'Edit');
  await page.getByLabel('Endpoint URL').fill(receiver.url);
  await expectText(page, 'Enter each value again, or remove its header');
  await page.getByLabel('Header value').fill('new');
  await clickButton(page, 'Save changes');
  await expectText(page, 'Changes saved');

  await merchant.publish();
  expect((await receiver.waitForRequest()).headers['x-token']).toBe('new');
});

test('a rotation shows its steps, and both secrets are valid until the overlap is ended', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id, secret: oldSecret } = await merchant.addEndpoint(receiver.url);
  await navigateToView(page, `/endpoints/${id}`);
  await confirmAction(page, 'Rotate secret');
  const secret = await readSecret(page);
  await expectText(page.getByRole('dialog'), 'Verify with both secrets');
  await closeSecretDialog(page);
  await merchant.publish();
  for (const validSecret of [oldSecret, secret])
    expect(verifyRequest(await receiver.waitForRequest(1), validSecret)).toBeDefined();

  await confirmAction(page, 'End overlap');
  await expectText(page, 'Requests are now signed only with the new secret');
  await merchant.publish();
  const request = await receiver.waitForRequest(2);
  expect(verifyRequest(request, secret)).toBeDefined();
  expect(() => verifyRequest(request, oldSecret)).toThrow();
});

test('a failing endpoint shows the last failure and charts of its attempts', async ({ page, merchant, receiver }) => {
  const { id } = await merchant.addEndpoint(receiver.url);
  receiver.respond(200, 502);
  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'SUCCESS');
  const failedEvents = await Promise.all(Array.from({ length: 5 }, () => merchant.publish()));
  for (const { deliveryId } of failedEvents) await merchant.waitForDelivery(deliveryId, 'RETRYING');

  await navigateToView(page, `/endpoints/${id}`);
  await expectText(
    page,
    /Every attempt has failed since .*Last failure.*502 A proxy could not connect to your application/s,
  );
  await expectText(page, /Success rate\s+16.7%/);
  await expectText(page, /Successes 1\s+Failures 5/);
  await expectText(page, /Mean response time [\d,]+ ms/);
  await clickButton(page, '7 days');
  await expect.poll(() => page.locator('.bars').first().locator('> *').count()).toBe(28);
  await expectText(page, /Successes 1\s+Failures 5/);
});

test('a disabled endpoint shows the reason, and its recovery shows a progress bar', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.addEndpoint(receiver.url, { max_concurrency: 1 });
  receiver.respond(410, 200, 'hang', 200);
  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'FAILED');
  await merchant.publish();
  await navigateToView(page, `/endpoints/${id}`);
  await expectText(page, /Disabled after a 410 Gone response\s+Disabled since .*Last failure.*410 Your server/s);

  await clickButton(page, 'Enable');
  await confirmAction(page, 'Recover');
  await expectText(page, '1 of 2 replayed');
  expect(await page.getByRole('progressbar').evaluate((bar: HTMLProgressElement) => bar.position)).toBe(0.5);
  (await receiver.waitForRequest(3)).response.end();
  await expectText(page, /Recovery complete\s+2 of 2 replayed/);
});

test('disabling and deleting require confirmation and appear in the audit log', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.addEndpoint(receiver.url);
  await navigateToView(page, `/endpoints/${id}`);
  await clickButton(page, 'Delete');
  await clickButton(page, 'Go back');
  await confirmAction(page, 'Disable');
  await expectText(page, 'Disabled manually');
  await confirmAction(page, 'Delete');
  await expectText(page, 'No endpoints yet');
  await clickLink(page, 'Activity');
  await expectText(getTableRows(page).first(), 'Endpoint deleted');
});

test('an overlapping recovery is rejected, and its dialog shows the running recovery', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id, created_at } = await merchant.addEndpoint(receiver.url, { enabled: false, max_concurrency: 1 });
  const path = `/v1/webhook_endpoints/${id}`;
  for (const { deliveryId } of [await merchant.publish(), await merchant.publish()]) {
    await merchant.waitForDelivery(deliveryId, 'SKIPPED');
  }
  receiver.respond(200, 'hang');
  await expectSuccess(merchant.patch(path, { enabled: true }));
  await expectSuccess(merchant.post(`${path}/recover`, { since: created_at }));
  await navigateToView(page, `/endpoints/${id}`);

  await confirmAction(page, 'Recover');
  const dialog = page.getByRole('dialog');
  await expectText(dialog, /created, failed or was skipped in this range.*1 of 2 replayed.*No recovery was started/s);
  (await receiver.waitForRequest(2)).response.end();
  await expectText(dialog, /Recovery complete\s+2 of 2 replayed/);

  await clickButton(dialog, 'Recover');
  await expectText(page, 'No deliveries in this range needed recovery');
});

test('a recovery that delivers nothing is not shown as a success, also after a reload', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.addEndpoint(receiver.url);
  receiver.respond(401);
  await merchant.waitForDelivery((await merchant.publish()).deliveryId, 'RETRYING');
  await navigateToView(page, `/endpoints/${id}`);
  await expectText(page.locator('main > header'), 'Recent failures');

  await confirmAction(page, 'Recover');
  await expectText(page, /Recovery ended with failures.*0 delivered, 1 failed/s);
  await page.reload();
  await navigateToView(page, '/recoveries');
  await expectText(getTableRows(page), '0 delivered, 1 failed');
});

test('an edit does not overwrite a concurrent one', async ({ page, merchant, receiver }) => {
  const { id } = await merchant.addEndpoint(receiver.url);
  const path = `/v1/webhook_endpoints/${id}`;
  await navigateToView(page, `/endpoints/${id}/edit`);
  await page.getByLabel('Description').fill('Orders');
  await expectSuccess(merchant.patch(path, { headers: { 'X-Shop': 'north' } }));

  await clickButton(page, 'Save changes');
  await expectText(page, 'Changes saved');
  expect(await expectSuccess(merchant.get(path))).toMatchObject({ description: 'Orders', headers: ['X-Shop'] });
});

test('a retry after a lost response adds one endpoint, and its secret cannot be dismissed unseen', async ({
  page,
  merchant,
  receiver,
}) => {
  await navigateToView(page, '/endpoints/new');
  await page.getByLabel('Endpoint URL').fill(receiver.url);
  await page.route('**/v1/webhook_endpoints', (route) => route.fetch().then(() => route.abort()));
  await clickButton(page, 'Add endpoint');
  await expectText(page.getByRole('alert'), 'Cannot connect');
  await page.unrouteAll();
  await page.getByRole('button', { name: 'Add endpoint' }).dblclick();

  const secret = await readSecret(page);
  for (const key of ['Escape', 'Escape']) await page.keyboard.press(key);
  await clickButton(page, 'Done');
  await page.goBack();
  expect(await readSecret(page)).toBe(secret);
  expect((await expectSuccess(merchant.get('/v1/webhook_endpoints'))).data).toHaveLength(1);
});

test('an invalid field in the collapsed settings is shown and focused', async ({ page, receiver }) => {
  await navigateToView(page, '/endpoints/new');
  await page.getByLabel('Endpoint URL').fill(receiver.url);
  await page.getByText('Advanced settings').click();
  await page.getByText('Mutual TLS and private CA').click();
  await page.getByLabel('CA certificate').fill('not PEM');
  await page.getByText('Advanced settings').click();
  await clickButton(page, 'Add endpoint');
  await expect.poll(() => page.locator(':focus').getAttribute('name')).toBe('tls.ca_certificate');
});

test('the filter editor previews its conditions, and an event’s page names the one that it failed', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.addEndpoint(receiver.url);
  for (const amount of ['999.99', '1000']) await merchant.publish({ data: { amount } });
  await navigateToView(page, `/endpoints/${id}/edit`);
  await clickButton(page, 'Add condition');
  await page.getByLabel('Field').fill('amount');
  await page.getByLabel('Operator').selectOption('gte');
  await page.getByLabel('Value', { exact: true }).fill('1e3');
  await expectText(page, '1 of the last 2 events match');
  await clickButton(page, 'Save changes');
  await expectText(page, 'Changes saved');

  await navigateToView(page, `/events/${(await merchant.publish({ data: { amount: '5' } })).id}`);
  await expectText(page, /Excluded by its filter\s+Not met: amount ≥/);
});

test('the security check explains what a receiver without verification accepts', async ({
  page,
  merchant,
  receiver,
}) => {
  await expectText(page, /Get started.*Add your server’s URL/s);
  const { id } = await merchant.addEndpoint(receiver.url);
  await navigateToView(page, `/endpoints/${id}`);
  await clickButton(page, 'Run check');
  await expectText(page, /Your receiver needs a fix.*Anyone can forge a payment/s);
  await clickLink(page, 'How to verify a webhook');
  await expectText(page.getByRole('heading', { level: 1 }), 'Verify webhooks');
});
