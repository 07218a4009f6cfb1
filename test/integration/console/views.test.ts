import axe from 'axe-core';
import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { openView, signIn, waitForView } from '../../support/browser.ts';
import {
  clickButton,
  clickLink,
  confirmAction,
  expectText,
  getTableRows,
  navigateToView,
} from '../../support/console.ts';
import { test } from './fixtures.ts';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';

/** Creates a merchant with `text` in every free-text field, and returns the path of every view. */
async function seedMerchant(text, payhook, receiver) {
  const merchant = await payhook.createMerchant({ name: text });
  const endpoint = await merchant.addEndpoint(`${receiver.url}?q=${encodeURIComponent(text)}`, { description: text });
  receiver.respond(({ response }) => void response.writeHead(500, { 'Content-Type': 'text/html' }).end(text));
  const event = await merchant.publish({ data: { merchant_order_id: text, payment_id: text, [text]: text } });
  await merchant.waitForDelivery(event.deliveryId, 'RETRYING');
  await expectSuccess(payhook.operator.post('/v1/operator_keys', { name: text, scopes: ['read'] }));
  await expectSuccess(merchant.post('/v1/recoveries', { since: '2020-01-01T00:00Z', until: '2020-01-02T00:00Z' }));
  const views = {
    overview: '/overview',
    merchants: '/merchants',
    merchant: `/merchants/${merchant.id}`,
    endpoints: '/endpoints',
    newEndpoint: `/endpoints/new?merchant=${merchant.id}`,
    endpoint: `/endpoints/${endpoint.id}`,
    editEndpoint: `/endpoints/${endpoint.id}/edit`,
    deliveries: '/deliveries',
    delivery: `/deliveries/${event.deliveryId}`,
    events: '/events',
    event: `/events/${event.id}`,
    eventTypes: '/event-types',
    activity: '/activity',
    recoveries: '/recoveries',
    verify: '/verify',
    operatorKeys: '/operator-keys',
    guide: `/endpoints?merchant=${merchant.id}`,
  };
  return { merchant, endpoint, views };
}

test('markup in names, payloads and response bodies is rendered as text', async ({ openTab, payhook, receiver }) => {
  const { views } = await seedMerchant(MARKUP, payhook, receiver);
  const page = await openTab();
  await signIn(page, payhook.operatorKey);

  for (const [name, view] of Object.entries(views)) {
    await navigateToView(page, view);
    if (!['overview', 'editEndpoint', 'eventTypes', 'verify'].includes(name))
      await expect.poll(() => page.locator('body').textContent(), { message: view }).toContain(MARKUP);
    expect(await page.locator('body script, img[src=x]').count(), view).toBe(0);
  }
  await navigateToView(page, views.delivery);
  expect(await page.locator('.timeline pre').innerText()).toBe(MARKUP);
  await navigateToView(page, views.endpoint);
  await clickButton(page, 'Send test');
  await expectText(page.getByRole('dialog').locator('pre'), MARKUP);
});

test.for([
  { locale: 'en-US', colorScheme: 'light', viewport: { width: 1280, height: 800 } },
  { locale: 'zh-CN', colorScheme: 'dark', viewport: { width: 375, height: 700 } },
])(
  'axe-core finds no violation in any view, in $locale and $colorScheme',
  async (options, { openTab, payhook, receiver }) => {
    const { views } = await seedMerchant('Tea', payhook, receiver);
    const page = await openTab({ ...options, reducedMotion: 'reduce' });
    await page.addInitScript(axe.source);
    const violations = [];
    async function checkView(view) {
      await waitForView(page);
      for (const { id, nodes } of (await page.evaluate('axe.run({ resultTypes: ["violations"] })')).violations)
        violations.push(`${view}: ${id}: ${nodes[0].html}`);
    }

    await page.goto('/');
    await checkView('sign-in');
    await signIn(page, payhook.operatorKey);
    for (const view of Object.values(views)) {
      await navigateToView(page, view);
      await checkView(view);
    }
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.goto('/docs');
    await page.getByRole('searchbox').fill('recover');
    await checkView('/docs');
    expect(violations).toEqual([]);
  },
);

test('the Content-Security-Policy allows only same-origin scripts and forbids framing', async ({ payhook }) => {
  for (const path of ['/', '/docs']) {
    const policy = (await payhook.operator.get(path)).headers.get('Content-Security-Policy');
    expect(policy.split(/; ?/)).toEqual(
      expect.arrayContaining(["default-src 'self'", "script-src 'self'", "frame-ancestors 'none'"]),
    );
  }
});

test('no view overflows at 320 px, nor the delivery list at 1280 px, and the menu closes after navigation', async ({
  openTab,
  payhook,
  receiver,
}) => {
  const { views } = await seedMerchant('W'.repeat(120), payhook, receiver);
  const page = await openTab({ viewport: { width: 320, height: 640 }, hasTouch: true });
  await signIn(page, payhook.operatorKey);
  // A card clips its overflow, so the width of the document alone would not detect it.
  const findOverflowingElements = () =>
    page
      .locator('html, .card, .table')
      .evaluateAll((elements) =>
        elements.filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.className),
      );

  for (const view of Object.values(views)) {
    await navigateToView(page, view);
    expect(await findOverflowingElements(), view).toEqual([]);
  }
  await navigateToView(page, views.deliveries);
  await page.setViewportSize({ width: 1280, height: 800 });
  expect(await findOverflowingElements()).toEqual([]);

  await page.setViewportSize({ width: 320, height: 640 });
  await clickButton(page, 'Menu');
  await clickLink(page, 'Event types');
  await page.getByRole('navigation').waitFor({ state: 'hidden' });
  await page.goto('/docs');
  await waitForView(page);
  expect(await findOverflowingElements()).toEqual([]);
});

test('language and theme default to the browser’s settings, and a selection persists', async ({
  openTab,
  payhook,
  receiver,
}) => {
  const { views } = await seedMerchant('青山茶业', payhook, receiver);
  const page = await openTab({ locale: 'zh-CN', colorScheme: 'dark' });
  const isDarkTheme = () =>
    page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)) < 128);
  await signIn(page, payhook.operatorKey);
  expect(await isDarkTheme()).toBe(true);

  for (const view of [
    views.overview,
    views.newEndpoint,
    views.delivery,
    views.eventTypes,
    '/event-types?merchant=operator',
  ]) {
    await navigateToView(page, view);
    expect(await page.locator('main').innerText(), view).not.toMatch(/[a-z]+ [a-z]+ [a-z]+/i);
  }
  await navigateToView(page, views.delivery);
  await expectText(page, /重试中.*下次重试.*你的服务器处理请求时出错/s);

  await page.getByLabel('主题').selectOption('浅色');
  await page.getByLabel('语言').selectOption('English');
  await expectText(page, 'Next retry');
  await page.reload();
  await expectText(page, 'Next retry');
  expect(await page.locator('html').getAttribute('lang')).toBe('en');
  expect(await isDarkTheme()).toBe(false);
});

test('polling updates the views and preserves unsaved input', async ({ openTab, merchant, receiver }) => {
  const page = await openTab();
  await page.clock.install();
  await signIn(page, merchant.key);
  async function expectTextAfterPoll(text) {
    await page.clock.fastForward(3000);
    await expectText(page, text);
  }

  const endpoint = await merchant.addEndpoint(receiver.url);
  await expectTextAfterPoll(receiver.url);
  for (const view of ['/deliveries', '/events', `/endpoints/${endpoint.id}`]) {
    await navigateToView(page, view);
    await page.getByRole('searchbox').fill('unsaved input');
    await expectTextAfterPoll((await merchant.publish()).id);
    expect(await page.getByRole('searchbox').inputValue()).toBe('unsaved input');
  }

  await navigateToView(page, `/endpoints/${endpoint.id}/edit`);
  await page.getByLabel('Description').fill('unsaved input');
  await expectSuccess(
    merchant.patch(`/v1/webhook_endpoints/${endpoint.id}`, { description: 'Changed', rate_limit: 7 }),
  );
  await page.clock.fastForward(3000);
  expect(await page.getByLabel('Description').inputValue()).toBe('unsaved input');
});

test('a view shows its loading, error and stale states, and recovers after a network error', async ({
  openTab,
  merchant,
}) => {
  const { id } = await merchant.publish();
  const page = await openTab();
  await page.clock.install();
  await signIn(page, merchant.key);
  const interceptedRoutes = [];
  await page.route('**/v1/events?*', (route) => interceptedRoutes.push(route), { times: 1 });
  await clickLink(page, 'Events');
  await page.getByRole('status', { name: 'Loading' }).waitFor();

  await page.context().setOffline(true);
  await expect.poll(() => interceptedRoutes.length).toBe(1);
  await interceptedRoutes[0].abort();
  await expectText(page.getByRole('alert'), /Loading failed\s+Cannot connect to Payhook/);
  await page.context().setOffline(false);
  await page.clock.fastForward(3000);
  await expectText(page, id);

  await page.context().setOffline(true);
  await page.clock.fastForward(3000);
  await expectText(page, new RegExp(`This data may be out of date.*${id}`, 's'));
});

test('a list is paginated and makes no request per row', async ({ openTab, payhook, merchant, receiver }) => {
  const endpoint = await merchant.addEndpoint(receiver.url, { enabled: false });
  const events = Array.from({ length: 30 }, () => ({ merchant_id: merchant.id, type: 'payment.paid', data: {} }));
  await expectSuccess(payhook.operator.post('/v1/events/batch', { events }));
  const page = await openTab();
  await signIn(page, payhook.operatorKey);
  const requestedUrls = new Set();
  page.on('request', (request) => request.url().includes('/v1/') && requestedUrls.add(request.url()));

  for (const view of ['/events', '/deliveries', `/endpoints/${endpoint.id}`]) {
    requestedUrls.clear();
    await openView(page, view);
    expect(await getTableRows(page).count()).toBe(25);
    expect(requestedUrls.size, view).toBeLessThan(10);
  }
  await clickLink(page, 'Older');
  await expect.poll(() => getTableRows(page).count()).toBe(5);
  await clickLink(page, 'Newest');
  await expect.poll(() => getTableRows(page).count()).toBe(25);
});

test('a rate-limited view keeps its data, shows a localized message, and recovers', async ({
  openTab,
  merchant,
  receiver,
}) => {
  const { id } = await merchant.publish();
  await merchant.addEndpoint(receiver.url);
  const page = await openTab();
  await page.clock.install();
  await signIn(page, merchant.key);
  await navigateToView(page, `/events/${id}`);
  await expectText(page, 'Replay event');
  // The response is stubbed, because the real limiter's window cannot be synchronized with the page's clock.
  const error = { code: 'rate_limited', message: 'The API message.', param: null };
  await page.route('**/v1/**', (route) => route.fulfill({ status: 429, json: { error } }));

  await confirmAction(page, 'Replay event');
  await expectText(page.getByRole('dialog'), 'exceeded its API rate limit');
  await page.keyboard.press('Escape');
  await page.clock.fastForward(3000);
  await expectText(page.locator('main'), new RegExp(`may be out of date.*exceeded its API rate limit.*${id}`, 's'));
  await page.getByLabel('Language').selectOption('简体中文');
  await expectText(page.getByRole('alert'), '超出了 API 速率限制');

  await page.unrouteAll();
  await page.clock.fastForward(3000);
  await page.getByRole('alert').waitFor({ state: 'detached' });
});
