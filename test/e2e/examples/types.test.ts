import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('the types of payhook/verify enforce an exhaustive switch, and the Express example compiles', () => {
  const result = spawnSync('node_modules/.bin/tsc', ['-p', 'test/e2e/examples/types'], { encoding: 'utf8' });
  expect(result).toMatchObject({ status: 0, stdout: '' });
});
