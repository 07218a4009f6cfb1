import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { findChromium, launchBrowser, openTab, signIn, waitForView } from './browser.ts';

interface BrowserFixtures {
  requireChromium: undefined;
  browser: Browser;
  /** Opens a signed-out tab. An uncaught error, CSP violation, `alert()` or cross-origin request fails the test. */
  openTab(options?: BrowserContextOptions): Promise<Page>;
  /** A tab that is signed in with the API key of the `merchant` fixture. */
  page: Page;
}

/** Settings under which no retry or request timeout occurs during a test. */
export const CONSOLE_TEST_ENV = { PAYHOOK_RETRY_SCHEDULE: '1h,1h', PAYHOOK_TIMEOUT: '60s' };

/** Adds the browser fixtures to `baseTest`, which provides `payhook` and `merchant`. */
export const addBrowserFixtures = (baseTest) =>
  baseTest.extend<BrowserFixtures>({
    requireChromium: [
      async ({ skip }, use) => {
        skip(!findChromium() && !process.env.CI, 'Chromium is not installed');
        await use(undefined);
      },
      { auto: true },
    ],
    browser: [
      // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
      async ({}, use) => {
        await using browser = await launchBrowser();
        await use(browser);
      },
      { scope: 'worker' },
    ],
    openTab: async ({ browser, payhook }, use) => {
      const violations: string[] = [];
      await use(async (options) => {
        const page = await openTab(browser, payhook.url, options);
        page.on('pageerror', (error) => violations.push(error.message));
        page.on('dialog', (dialog) => violations.push(`alert: ${dialog.message()}`));
        page.on('console', (line) => line.text().includes('Content Security Policy') && violations.push(line.text()));
        page.on('request', (request) => request.url().startsWith(`${payhook.url}/`) || violations.push(request.url()));
        return page;
      });
      await Promise.all(browser.contexts().map((context) => context.close()));
      expect(violations).toEqual([]);
    },
    page: async ({ openTab, merchant }, use) => {
      const page = await openTab();
      await signIn(page, merchant.key);
      await use(page);
    },
  });

/** Polls until the text of `scope` matches `expected`. */
export const expectText = (scope: Page | Locator, expected: string | RegExp) =>
  expect.poll(() => ('goto' in scope ? scope.locator('body') : scope).innerText()).toMatch(expected);

export const clickButton = (scope: Page | Locator, name: string) =>
  scope.getByRole('button', { name, exact: true }).click();

export const clickLink = (scope: Page | Locator, name: string) => scope.getByRole('link', { name }).first().click();

/** Clicks the button `name`, and then the button with the same name in the dialog that opens. */
export async function confirmAction(page: Page, name: string) {
  await clickButton(page, name);
  await clickButton(page.getByRole('dialog'), name);
}

export const readSecret = (page: Page) => page.getByRole('dialog').locator('.secret code').innerText();

export async function closeSecretDialog(page: Page) {
  await page.getByLabel('I have stored it').check();
  await clickButton(page, 'Done');
}

export const getTableRows = (page: Page) => page.locator('tbody tr');

/** Navigates to `view` by changing the URL fragment, which is faster than a page load. */
export async function navigateToView(page: Page, view: string) {
  await page.evaluate(async (hash) => {
    if (location.hash === hash) return;
    location.hash = hash;
    await new Promise((resolve) => addEventListener('hashchange', resolve, { once: true }));
    await new Promise((resolve) => setTimeout(resolve));
  }, `#${view}`);
  await waitForView(page);
}
