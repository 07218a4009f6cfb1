import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { openTab } from '../../support/browser.ts';
import { expectText } from '../../support/console.ts';
import { createTempDirectory } from '../../support/processes.ts';
import { test } from './fixtures.ts';

async function startServer(handleRequest) {
  const server = createServer(handleRequest).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

test.for([
  { proxyKind: 'removes', prefix: '' },
  { proxyKind: 'keeps', prefix: '/hooks' },
])(
  'the branded console works behind a proxy that $proxyKind its path, and only in an allowed frame',
  async ({ prefix }, { launch, browser }) => {
    let link;
    const startDashboard = () =>
      startServer((_, response) =>
        response
          .setHeader('Content-Type', 'text/html')
          .end(`<iframe src="${link.url}" width="1200" height="700"></iframe>`),
      );
    const [allowedUrl, disallowedUrl] = [await startDashboard(), await startDashboard()];
    const proxyUrl = await startServer((incoming, response) => {
      const { url, method, headers } = incoming;
      if (!url.startsWith('/hooks/')) return void response.writeHead(404).end();
      const forwarded = request(payhook.url + url.replace('/hooks', prefix), { method, headers }, (upstream) =>
        upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers)),
      );
      incoming.pipe(forwarded.on('error', () => response.destroy()));
    });
    const logoPath = join(createTempDirectory('brand'), 'logo.svg');
    writeFileSync(logoPath, '<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24"/>');
    const payhook = await launch({
      PAYHOOK_PUBLIC_URL: `${proxyUrl}/hooks`,
      PAYHOOK_FRAME_ANCESTORS: allowedUrl,
      PAYHOOK_BRAND_NAME: '<Pay & Co>',
      PAYHOOK_BRAND_LOGO: logoPath,
      PAYHOOK_BRAND_COLOR: '#0a7d55',
    });
    const merchant = await payhook.createMerchant({ name: 'Tea shop' });
    link = await expectSuccess(payhook.operator.post(`/v1/merchants/${merchant.id}/sign_in_links`));
    const page = await openTab(browser, allowedUrl);
    onTestFinished(() => page.context().close());

    await page.goto(allowedUrl);
    const frame = page.frameLocator('iframe');
    await expectText(frame.locator('body'), /<Pay & Co>.*Tea shop.*No endpoints yet/s);
    await expect.poll(() => frame.locator('img:visible').evaluate((logo) => logo.naturalWidth)).toBe(24);
    // The console derives its accent from the hue, at a lightness that keeps the contrast.
    const accent = await frame
      .locator('.button.primary')
      .evaluate((button) => getComputedStyle(button).backgroundColor);
    expect(accent).toMatch(/^oklch\(.* 161\.\d+\)$/);

    await page.goto(`${proxyUrl}/hooks/docs`);
    await expectText(page, `${proxyUrl}/hooks/v1/events`);

    const violation = page.waitForEvent('console', (line) => line.text().includes('frame-ancestors'));
    await page.goto(disallowedUrl);
    await violation;
    expect(await frame.locator('nav').count()).toBe(0);
  },
);
