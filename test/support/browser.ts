import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { findProgram } from './processes.ts';

/** The headless shell is preferred, because it opens a tab with a third of the CPU time. */
const CHROMIUM_PROGRAMS = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

/** Returns `CHROME_BIN`, or the path of a Chromium executable on PATH. */
export const findChromium = () =>
  process.env.CHROME_BIN || CHROMIUM_PROGRAMS.map((name) => findProgram(name)).find(Boolean);

export function launchBrowser() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium is not installed. Add it to PATH, or set CHROME_BIN to its path.');
  // DNS resolution is disabled, so Chromium's background requests cannot leave this machine.
  const offlineArgs = ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  // Playwright's signal handler would keep the test worker alive. Chromium exits when its pipe closes.
  return chromium.launch({ executablePath, args: [...offlineArgs, '--no-proxy-server'], handleSIGTERM: false });
}

/** Opens a tab in an isolated browser context. Close it with `page.context().close()`. */
export async function openTab(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const defaults = { baseURL: url, locale: 'en-US', viewport: { width: 1280, height: 800 } };
  return (await browser.newContext({ ...defaults, ...options })).newPage();
}

/** Waits until the view has a heading and no element with `aria-busy`. */
export async function waitForView(page: Page) {
  // A locator polls with backoff, which is too coarse for the benchmark's load times.
  await page.waitForFunction(() => document.querySelector('main:has(h1):not(:has([aria-busy="true"]))') !== null);
}

/** Performs a full page load of `view`, such as `/deliveries?status=FAILED`. */
export async function openView(page: Page, view: string) {
  // Changing only the fragment would not reload the page.
  await page.goto('about:blank');
  await page.goto(`/#${view}`);
  await waitForView(page);
}

/** Signs in through the form, with a merchant or operator API key. */
export async function signIn(page: Page, key: string) {
  await page.goto('/');
  await page.locator('input[name=key]').fill(key);
  await page.keyboard.press('Enter');
  await page.locator('nav').waitFor({ state: 'attached' });
  await waitForView(page);
}
