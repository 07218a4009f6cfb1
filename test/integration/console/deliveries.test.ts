import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { waitForView } from '../../support/browser.ts';
import {
  clickButton,
  clickLink,
  confirmAction,
  expectText,
  getTableRows,
  navigateToView,
} from '../../support/console.ts';
import { test } from './fixtures.ts';

test('the list filters by order, payment, event, type, status and time', async ({ page, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(({ body }) => (body.includes('refunded') ? 500 : 200));
  const paid = await merchant.publish({ data: { merchant_order_id: '订单 #1&a=b', payment_id: 'pay_1' } });
  const refund = await merchant.publish({ type: 'payment.refunded', data: { payment_id: 'pay_2' } });
  await merchant.waitForDelivery(paid.deliveryId, 'SUCCESS');
  await merchant.waitForDelivery(refund.deliveryId, 'RETRYING');
  await navigateToView(page, '/deliveries');

  const expectResults = (...events) =>
    expect.poll(() => page.locator('.row-link code').allInnerTexts()).toEqual(events.map(({ id }) => id));
  async function submitSearch(text) {
    await page.getByRole('searchbox').fill(text);
    await clickButton(page, 'Search');
  }
  async function clearFilters() {
    await clickLink(page, 'Clear');
    await expectResults(refund, paid);
  }

  await submitSearch(' 订单 #1&a=b ');
  await expectResults(paid);
  await page.reload();
  await expectResults(paid);
  expect(await page.getByRole('searchbox').inputValue()).toBe('订单 #1&a=b');
  await submitSearch('pay_2');
  await expectResults(refund);
  await submitSearch(paid.id);
  await expectResults(paid);
  await page.goBack();
  await expectResults(refund);
  await clearFilters();
  await page.getByLabel('Status').selectOption('Delivered');
  await expectResults(paid);
  await clearFilters();
  await page.getByLabel('Event type').selectOption('payment.refunded');
  await expectResults(refund);
  await clearFilters();
  await clickButton(page, 'Time range');
  await page.getByLabel('From').fill('2020-01-01T00:00');
  await page.getByLabel('Until').fill('2020-01-02T00:00');
  await clickButton(page, 'Search');
  await expectText(page, 'No results');
  await page.getByLabel('Until').fill('');
  await clickButton(page, 'Search');
  await expectResults(refund, paid);
  await submitSearch(refund.deliveryId);
  await expectText(page.getByRole('heading', { level: 1 }), 'payment.refunded');
});

test('a delivery shows its raw body and each attempt’s explanation, and can be cancelled and replayed', async ({
  page,
  payhook,
  merchant,
  receiver,
}) => {
  await merchant.addEndpoint(receiver.url);
  receiver.respond(401, ({ response }) => void response.end('ok'));
  const data = '{"n":8202522731445525542,  "p":10.10,"s":"\\u00e9 \\"{,"}';
  const event = `{"merchant_id":"${merchant.id}","type":"payment.paid","data":${data}}`;
  await expectSuccess(payhook.operator.post('/v1/events', event));
  const { body } = await receiver.waitForRequest();
  await clickLink(page, 'Deliveries');
  await clickLink(page, 'payment.paid');

  await expectText(page, /Next retry\s+in \d+ (minutes|hour).*Attempt 1\s+401.*Check the signing secret/s);
  await expectText(page, '"n": 8202522731445525542,\n    "p": 10.10,\n    "s": "\\u00e9 \\"{,"\n');
  await clickButton(page, 'Raw');
  await expect.poll(() => page.locator('pre').textContent()).toBe(body.toString());

  await confirmAction(page, 'Cancel delivery');
  await expectText(page.locator('main > header'), 'Cancelled');
  await clickButton(page, 'Replay');
  await expectText(page, /Delivered.*Attempt 2\s+200\s+Replayed.*Attempt 1/s);
});

test('an event with no delivery is replayed to an endpoint that was added later', async ({
  page,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.publish();
  await clickLink(page, 'Events');
  await clickLink(page, id);
  await expectText(page, 'No endpoint matched this event');

  await merchant.addEndpoint(receiver.url);
  await expectText(page, 'Added after the event');
  await confirmAction(page, 'Replay event');
  await expectText(page.locator('main'), /\/hooks\s+dlv_\w+\s+Delivered/);
});

test('a test event sent by keyboard to a closed port shows the connection error', async ({
  page,
  merchant,
  receiver,
}) => {
  await merchant.addEndpoint(receiver.url);
  await receiver.close();
  await page.reload();
  await waitForView(page);
  const getFocusedText = () => page.evaluate(() => document.activeElement?.textContent);
  async function activateByKeyboard(text) {
    for (let pressCount = 0; pressCount < 30; pressCount++) {
      await page.keyboard.press('Tab');
      if ((await getFocusedText())?.startsWith(text)) return page.keyboard.press('Enter');
    }
    throw new Error(`The Tab key did not focus "${text}" within 30 presses.`);
  }

  await activateByKeyboard(receiver.url);
  await expectText(page, 'Signing secret');
  await activateByKeyboard('Send test');
  await expectText(
    page.getByRole('dialog'),
    /Your endpoint did not respond.*The connection to your server failed.*connection .*refused/s,
  );
  await page.keyboard.press('Escape');
  await expect.poll(getFocusedText).toBe('Send test');
});

async function createSuccessfulDelivery(merchant, receiver) {
  const endpoint = await merchant.addEndpoint(receiver.url);
  const { deliveryId } = await merchant.publish({ data: { merchant_order_id: 'order-7', payment_id: 'pay_7' } });
  const delivery = await merchant.waitForDelivery(deliveryId, 'SUCCESS');
  return { endpointPath: `/v1/webhook_endpoints/${endpoint.id}`, delivery };
}

test('a replay of a SUCCESS delivery is shown until its attempt is logged, and its failure keeps the status', async ({
  page,
  merchant,
  receiver,
}) => {
  const { delivery } = await createSuccessfulDelivery(merchant, receiver);
  await navigateToView(page, '/deliveries');
  await expectText(getTableRows(page), /Delivered.*order-7\s+pay_7/s);
  await clickLink(page, delivery.event_id);
  await expectText(page.locator('.description-list'), /Delivered.*Order ID\s+order-7\s+Payment ID\s+pay_7/s);
  const deliveredTime = page.locator('dt:text-is("Delivered") + dd time');
  expect(await deliveredTime.getAttribute('datetime')).toBe(delivery.delivered_at);

  receiver.respond('hang', 200);
  await clickButton(page, 'Replay');
  await expectText(page.locator('.timeline'), /Replay in progress.*Attempt 1/s);
  (await receiver.waitForRequest(2)).response.writeHead(409).end('duplicate');
  await expectText(page.locator('.timeline'), /^\s*Attempt 2\s+409\s+Replayed.*duplicate.*Attempt 1\s+200/s);
  await expectText(page, /The last replay failed\s+The status remains Delivered/);
  await expectText(page.locator('main > header'), 'Delivered');

  await clickButton(page, 'Replay');
  await expectText(page.locator('.timeline'), /^\s*Attempt 3\s+200/);
  expect(await page.locator('main').innerText()).not.toContain('The last replay failed');
});

test('a queued replay is no longer shown after its endpoint is disabled', async ({ page, merchant, receiver }) => {
  const { endpointPath, delivery } = await createSuccessfulDelivery(merchant, receiver);
  await expectSuccess(merchant.patch(endpointPath, { max_concurrency: 1 }));
  receiver.respond('hang');
  await merchant.publish();
  await receiver.waitForRequest(2);
  await navigateToView(page, `/deliveries/${delivery.id}`);
  await clickButton(page, 'Replay');
  await expectText(page.locator('.timeline'), 'Replay in progress');

  await expectSuccess(merchant.patch(endpointPath, { enabled: false }));
  await expectText(page.locator('.timeline'), /^\s*Attempt 1/);
});

test('each attempt shows its own URL until the endpoint is deleted, and marks a truncated body', async ({
  page,
  merchant,
  receiver,
}) => {
  receiver.respond(
    ({ response }) => void response.end('short'),
    ({ response }) => void response.end('x'.repeat(5000)),
  );
  const { endpointPath, delivery } = await createSuccessfulDelivery(merchant, receiver);
  await expectSuccess(merchant.patch(endpointPath, { url: `${receiver.url}/v2` }));
  await expectSuccess(merchant.post(`/v1/deliveries/${delivery.id}/replay`));
  await merchant.waitForDelivery(delivery.id, { attempts: 2 });
  await navigateToView(page, `/deliveries/${delivery.id}`);
  const getTimelineTexts = (selector) => page.locator(`.timeline ${selector}`).allInnerTexts();
  expect(await getTimelineTexts('.hint')).toEqual([`POST ${receiver.url}/v2`, `POST ${receiver.url}`]);
  expect(await getTimelineTexts('summary')).toEqual(['Response body (truncated)', 'Response body']);

  await expectSuccess(merchant.delete(endpointPath));
  await page.reload();
  await waitForView(page);
  expect(await getTimelineTexts('.hint')).toEqual(Array(2).fill('The URL of this attempt is not available.'));
});

test('a blocked delivery names its head, and cancelling that releases it', async ({ page, merchant, receiver }) => {
  await merchant.addEndpoint(receiver.url, { ordered: true });
  receiver.respond(500, 200);
  const head = await merchant.publish({ data: { payment_id: 'pay_1' } });
  await merchant.waitForDelivery(head.deliveryId, 'RETRYING');
  const blocked = await merchant.publish({ data: { payment_id: 'pay_1' } });

  await navigateToView(page, `/deliveries/${blocked.deliveryId}`);
  await expectText(page, 'This delivery waits for another one of the same payment');
  await confirmAction(page, 'Cancel that delivery');
  await expectText(page.locator('main > header'), 'Delivered');
  expect((await merchant.getDelivery(head.deliveryId)).status).toBe('CANCELLED');
});

test('an event is replayed only to the chosen endpoint', async ({ page, merchant, receiver }) => {
  for (const path of ['a', 'b']) await merchant.addEndpoint(`${receiver.url}/${path}`);
  const { id } = await merchant.publish();
  await receiver.waitForRequest(2);

  await navigateToView(page, `/events/${id}`);
  await clickButton(page, 'Replay event');
  await page.getByRole('radio', { name: `${receiver.url}/b` }).check();
  await clickButton(page.getByRole('dialog'), 'Replay event');
  await expectText(page, 'Replaying to 1 endpoint.');
  expect((await receiver.waitForRequest(3)).url).toBe('/hooks/b');
});

test('the undelivered events are exported as a file', async ({ page, merchant }) => {
  const { id } = await merchant.publish();
  await navigateToView(page, '/events');
  await page.getByLabel('Status').selectOption('Not delivered');
  const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Export CSV')]);
  expect(await text(await download.createReadStream())).toMatch(new RegExp(`^event_id,.*\r\n${id},.*SKIPPED\r\n$`));
});
