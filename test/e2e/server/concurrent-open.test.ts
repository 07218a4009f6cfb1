import { fork } from 'node:child_process';
import { once } from 'node:events';
import { test as base, expect } from 'vitest';
import { readDatabase } from '../../../src/main/settings/index.ts';
import { createDatabaseEnv } from '../../support/fixtures.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';

const test = base.extend({
  /** Opens the database of each of two `envs` at once, in separate processes. Returns `opened` or an error for each. */
  openConcurrently: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest parses a fixture's dependencies from this pattern
    async ({}, use) => {
      const children = [0, 1].map(() => fork(new URL('open-database.js', import.meta.url), { execArgv: [] }));
      await Promise.all(children.map((child) => once(child, 'message')));
      async function openDatabase(env, index) {
        children[index].send({ location: readDatabase(env), key: env.PAYHOOK_ENCRYPTION_KEY });
        return (await once(children[index], 'message'))[0];
      }
      await use((...envs) => Promise.all(envs.map(openDatabase)));
      for (const child of children) child.kill();
    },
    { scope: 'file' },
  ],
});

test('two processes that race to migrate a database both open it', { repeats: 4 }, async ({ openConcurrently }) => {
  const env = { ...createIsolatedEnv(), ...(await createDatabaseEnv()) };

  expect(await openConcurrently(env, env)).toEqual(['opened', 'opened']);
});

test('of two processes that race with different keys, exactly one is rejected', async ({ openConcurrently }) => {
  const env = { ...createIsolatedEnv(), ...(await createDatabaseEnv()) };
  const { PAYHOOK_ENCRYPTION_KEY } = createIsolatedEnv();

  expect((await openConcurrently(env, { ...env, PAYHOOK_ENCRYPTION_KEY })).sort()).toEqual([
    expect.stringMatching(/^PAYHOOK_ENCRYPTION_KEY is not the key/),
    'opened',
  ]);
});
