import { once } from 'node:events';
import { existsSync, mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import pRetry from 'p-retry';

/** Creates an empty directory. Under Vitest, the global teardown removes it. */
export const createTempDirectory = (prefix = 'payhook') =>
  mkdtempSync(join(process.env.PAYHOOK_TEST_TMPDIR ?? tmpdir(), `${prefix}-`));

/** Returns a port below the ephemeral range, so that no outgoing connection binds it before the caller does. */
export const findFreePort = (): Promise<number> =>
  pRetry(
    async () => {
      const port = 10_000 + Math.floor(Math.random() * 20_000);
      await using probe = createServer().listen(port, '127.0.0.1');
      await once(probe, 'listening');
      return port;
    },
    { minTimeout: 0 },
  );

/** Returns the path of the executable `name` in `extraDirectories` or on PATH. */
export const findProgram = (name: string, extraDirectories: string[] = []) =>
  [...extraDirectories, ...(process.env.PATH ?? '').split(delimiter)]
    .map((directory) => join(directory, name))
    .find(existsSync);

/** Polls `predicate` until its result is truthy, and returns that result. An exception counts as a falsy result. */
export function waitUntil<Result>(description: string, predicate: () => Result | Promise<Result>, timeoutMs = 30_000) {
  let cause: unknown;
  async function poll() {
    try {
      const result = await predicate();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description}.`, { cause });
  }
  const backoff = { minTimeout: 5, factor: 1.5, maxTimeout: 100 };
  return pRetry(poll, { ...backoff, retries: Number.POSITIVE_INFINITY, maxRetryTime: timeoutMs });
}
