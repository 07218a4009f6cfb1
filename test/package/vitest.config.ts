import { defineConfig } from 'vitest/config';

const INSTALL_TIMEOUT_MS = 20 * 60_000;

// Separate from `npm test`, because each install downloads the dependencies.
export default defineConfig({
  test: { include: ['test/package/*.check.ts'], testTimeout: INSTALL_TIMEOUT_MS, hookTimeout: INSTALL_TIMEOUT_MS },
});
