import { describe, expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { signIn } from '../../support/browser.ts';
import {
  clickButton,
  clickLink,
  closeSecretDialog,
  confirmAction,
  expectText,
  navigateToView,
  readSecret,
} from '../../support/console.ts';
import { test } from './fixtures.ts';

const createSignInLink = (payhook, merchant, options = {}) =>
  expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`, options));

const getLinkToken = (url) => url.split('token=')[1];

describe('signing in', () => {
  test('the API key appears in no URL or persistent storage, and is removed on sign-out', async ({
    openTab,
    merchant,
  }) => {
    const page = await openTab();
    const urls: string[] = [];
    page.on('request', (request) => urls.push(request.url()));
    page.on('framenavigated', (frame) => urls.push(frame.url()));
    await page.goto('/#/events');
    await page.getByLabel('API key').fill('not-a-key');
    await clickButton(page, 'Sign in');
    await expectText(page.getByRole('alert'), 'This API key is invalid');
    await page.getByLabel('API key').fill(` ${merchant.key} `);
    await clickButton(page, 'Sign in');
    await expectText(page, 'No events yet');
    await page.reload();
    await expectText(page, 'No events yet');

    expect(urls.join()).not.toContain(merchant.key);
    expect(await page.context().storageState({ indexedDB: true })).toEqual({ cookies: [], origins: [] });
    await clickButton(page, 'Sign out');
    await page.getByLabel('API key').waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test('a sign-in link opens its view parameter, is scoped to one merchant, and cannot create credentials', async ({
    page,
    payhook,
    merchant,
    receiver,
  }) => {
    const otherMerchantEndpoint = await merchant.addEndpoint(receiver.url);
    const linkedMerchant = await payhook.createMerchant({ name: 'Linked shop' });
    const { url } = await createSignInLink(payhook, linkedMerchant);

    await page.goto(`${url}&view=${encodeURIComponent('/deliveries?status=FAILED')}`);
    await expectText(page, /Linked shop.*Session expires.*No results/s);
    expect(page.url()).toBe(`${payhook.url}/#/deliveries?status=FAILED`);
    for (const view of [
      `/endpoints/${otherMerchantEndpoint.id}?merchant=${merchant.id}`,
      `/merchants/${linkedMerchant.id}`,
    ]) {
      await navigateToView(page, view);
      await expectText(page, 'Not found');
    }
    const linkClient = payhook.operator.withKey(getLinkToken(url));
    for (const resource of ['keys', 'sign_in_links']) {
      expect((await linkClient.post(`/v1/merchants/${linkedMerchant.id}/${resource}`)).status).toBe(403);
    }
  });

  test('a sign-in link that has expired or contains an API key is rejected', async ({ openTab, payhook, merchant }) => {
    const { url } = await createSignInLink(payhook, merchant, { expires_in_seconds: 1 });
    const page = await openTab();
    await page.goto(`/#/sign-in?token=${merchant.key}`);
    await expectText(page.getByRole('alert'), 'This link contains an API key');

    await expect.poll(async () => (await payhook.operator.withKey(getLinkToken(url)).get('/v1/me')).status).toBe(401);
    await page.goto(url);
    await expectText(page.getByRole('alert'), 'Your link has expired');
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });
});

describe('the operator', () => {
  test('creates a merchant, creates a sign-in link, and revokes a key that is in use', async ({ openTab, payhook }) => {
    const [page, merchantPage] = [await openTab(), await openTab()];
    await signIn(page, payhook.operatorKey);
    await clickLink(page, 'Merchants');
    await clickButton(page, 'Create merchant');
    await page.getByLabel('Name').fill('Harbour Books');
    await page.keyboard.press('Enter');
    await signIn(merchantPage, await readSecret(page));
    await expectText(merchantPage.getByRole('navigation'), 'Harbour Books');
    await closeSecretDialog(page);

    await confirmAction(page, 'Revoke');
    await expectText(page, 'This merchant has no keys');
    await navigateToView(merchantPage, '/events');
    await expectText(merchantPage.getByRole('alert'), 'your key was revoked');

    await confirmAction(page, 'Create sign-in link');
    await merchantPage.goto(await readSecret(page));
    await expectText(merchantPage.getByRole('navigation'), 'Harbour Books');
    await closeSecretDialog(page);
    await confirmAction(page, 'Revoke link');
    await expectText(page, 'No link is valid');
    await expectText(merchantPage.getByRole('alert'), 'Your link has expired');
  });

  test('creates a key that can only read, with which the console offers no change', async ({ openTab, payhook }) => {
    const [page, readerPage] = [await openTab(), await openTab()];
    await signIn(page, payhook.operatorKey);
    await clickLink(page, 'Operator keys');
    await clickButton(page, 'Add key');
    await page.getByLabel('Name').fill('Support');
    await page.getByLabel('Read').check();
    await clickButton(page.getByRole('dialog'), 'Add key');

    await signIn(readerPage, await readSecret(page));
    await expectText(readerPage, 'Backlog');
    expect(await readerPage.locator('body').innerText()).not.toMatch(/Pause sending|Operator keys/);
  });

  test('pauses sending, which a merchant sees without the reason', async ({
    page,
    openTab,
    payhook,
    onTestFinished,
  }) => {
    onTestFinished(() => payhook.operator.post('/v1/resume'));
    const operatorPage = await openTab();
    await signIn(operatorPage, payhook.operatorKey);
    await clickButton(operatorPage, 'Pause sending');
    await operatorPage.getByLabel('Reason').fill('Bad deploy');
    await operatorPage.keyboard.press('Enter');
    await clickLink(operatorPage, 'Merchants');
    await expectText(operatorPage, /Sending is paused.*Bad deploy/s);

    await page.reload();
    await expectText(page, 'Sending is paused');
    expect(await page.locator('body').innerText()).not.toContain('Bad deploy');
    await clickButton(operatorPage, 'Resume sending');
    await operatorPage.getByText('Sending is paused').waitFor({ state: 'detached' });
  });

  test('searches for a merchant and creates an endpoint on its behalf', async ({ openTab, payhook, receiver }) => {
    const merchant = await payhook.createMerchant({ name: 'Orchard Cycles' });
    const page = await openTab();
    await signIn(page, payhook.operatorKey);
    await clickLink(page, 'Merchants');
    await page.getByRole('searchbox').pressSequentially('orchard');
    await expect.poll(() => page.locator('.row-link b').allInnerTexts()).toEqual(['Orchard Cycles']);
    await clickLink(page, 'Manage webhooks');
    await expectText(page, 'You are managing the webhooks of Orchard Cycles');

    await clickLink(page, 'Add endpoint');
    await page.getByLabel('Endpoint URL').fill(receiver.url);
    await page.keyboard.press('Enter');
    await readSecret(page);
    expect((await expectSuccess(merchant.get('/v1/webhook_endpoints'))).data).toMatchObject([{ url: receiver.url }]);
  });
});
