import { expect } from 'vitest';
import { signIn } from '../../support/browser.ts';
import {
  addBrowserFixtures,
  CONSOLE_TEST_ENV,
  clickButton,
  clickLink,
  expectText,
  getTableRows,
} from '../../support/console.ts';
import { createTest } from '../../support/fixtures.ts';

const TEMPORAL_UI_URL = 'https://temporal.example.com';

const test = addBrowserFixtures(createTest({ ...CONSOLE_TEST_ENV, PAYHOOK_TEMPORAL_UI_URL: TEMPORAL_UI_URL }));

test('the link that `payhook dev` prints signs in as the demo merchant', async ({ openTab, payhook }) => {
  await expect.poll(payhook.output).toMatch(/Console +http/);
  const page = await openTab();
  await page.goto(payhook.output().match(/Console +(\S+)/)[1]);
  await expectText(page.getByRole('navigation'), 'Demo shop');
  expect(page.url()).toBe(`${payhook.url}/#/endpoints`);
});

test('the operator navigates from the overview to a failed delivery and its workflow link, and replays it', async ({
  openTab,
  payhook,
  receiver,
}) => {
  const merchant = await payhook.createMerchant({ name: 'Northwind' });
  await merchant.addEndpoint(receiver.url);
  receiver.respond(500);
  const events = [];
  while (events.length < 5) events.push(await merchant.publish());
  for (const { deliveryId } of events) await merchant.waitForDelivery(deliveryId, 'RETRYING');
  const page = await openTab();
  await signIn(page, payhook.operatorKey);
  await expectText(page, /Queued\s+0.*Retrying\s+5/s);
  await expectText(getTableRows(page), /\/hooks\s+Failing\s+Northwind/);

  await clickLink(page, receiver.url);
  await clickLink(page, events[0].id);
  expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toBe(
    `${TEMPORAL_UI_URL}/namespaces/default/workflows/${events[0].deliveryId}`,
  );
  receiver.respond(200);
  await clickButton(page, 'Replay');
  await expectText(page.locator('main > header'), 'Delivered');
});
