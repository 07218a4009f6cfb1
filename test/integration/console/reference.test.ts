import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { waitForView } from '../../support/browser.ts';
import { expectText } from '../../support/console.ts';
import { test } from './fixtures.ts';

/** Returns the parameter and property names at any depth of `node`, following each `$ref` into `document`. */
function collectFieldNames(node, document) {
  if (typeof node !== 'object' || node === null) return [];
  if (node.$ref) return collectFieldNames(document.components.schemas[node.$ref.split('/').at(-1)], document);
  const { properties = {}, ...keywords } = node;
  return [
    ...(node.in ? [node.name] : Object.keys(properties)),
    ...[...Object.values(properties), ...Object.values(keywords)].flatMap((child) =>
      collectFieldNames(child, document),
    ),
  ];
}

test('/docs renders every operation, webhook and field of the OpenAPI document without authentication', async ({
  openTab,
  payhook,
}) => {
  const document = await expectSuccess(payhook.operator.get('/openapi.json'));
  const listOperations = (pathItems, formatTarget) =>
    Object.entries(pathItems).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, operation]) => [
        `${method.toUpperCase()} ${formatTarget(path)}`,
        new Set(collectFieldNames(operation, document)),
      ]),
    );
  const expected = [
    ...listOperations(document.paths, (path) => path),
    ...listOperations(document.webhooks, () => 'to your endpoint’s URL'),
  ];

  const page = await openTab();
  await page.goto('/docs');
  await waitForView(page);
  const rendered = await page
    .getByRole('article')
    .evaluateAll((articles) =>
      articles.map((article) => [
        article.querySelector('h3 + p').textContent,
        Array.from(article.querySelectorAll('.name'), (name) => name.textContent),
      ]),
    );
  expect(rendered).toHaveLength(expected.length);
  expect(new Map(rendered.map(([heading, names]) => [heading, new Set(names)]))).toEqual(new Map(expected));

  const webhook = page.locator('#webhook-event');
  await expectText(webhook, /X-PGW-Signature.*2XX.*"occurred_at"/s);
  expect(await webhook.innerText()).not.toContain('curl');

  await page.getByRole('searchbox').fill('rotate_secret');
  await expect.poll(() => page.getByRole('article').count()).toBe(1);
  await expectText(page.getByRole('article'), /overlap_seconds.*curl -X POST.*previous_expires_at/s);
});
