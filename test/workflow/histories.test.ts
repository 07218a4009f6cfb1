import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { beforeAll, expect, test } from 'vitest';
import { VERSION } from '../../src/contract/package.ts';
import {
  FIXTURES_DIRECTORY,
  getFixturePath,
  listRecordedVersions,
  withCompatibilityHint,
} from '../support/released-versions.ts';
import { installSilentRuntime, workflowBundle } from '../support/worker-runtime.ts';

beforeAll(installSilentRuntime);

const readHistory = (version, fileName) => readFileSync(getFixturePath(version, 'histories', fileName), 'utf8');

/** Replays each JSON history against the built workflow. Returns the error messages, keyed as in `jsonByName`. */
async function findReplayErrors(jsonByName: Record<string, string>) {
  const histories = Object.entries(jsonByName).map(([workflowId, json]) => ({ workflowId, history: JSON.parse(json) }));
  const errorMessages = {};
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (error) errorMessages[workflowId] = error.message;
  }
  return errorMessages;
}

test('the current version has fixtures', () => {
  expect(listRecordedVersions(), 'Record them with `npm run fixtures`').toContain(VERSION);
});

test.for(listRecordedVersions())('every history of version %s replays', (version) =>
  withCompatibilityHint(version, async () => {
    const fileNames = readdirSync(getFixturePath(version, 'histories'));
    const jsonByName = Object.fromEntries(fileNames.map((name) => [name, readHistory(version, name)]));

    expect(fileNames).toContain('sleeping.json');
    expect(await findReplayErrors(jsonByName)).toEqual({});
  }),
);

test('a history with another activity name fails the replay', async () => {
  const renamed = readHistory(VERSION, 'delivered-on-a-retry.json').replace('"name":"attempt"', '"name":"post"');

  expect(await findReplayErrors({ renamed })).toEqual({ renamed: expect.stringMatching(/nondetermin/i) });
});

test('no fixture contains a host name or a file system path', () => {
  const entries = readdirSync(FIXTURES_DIRECTORY, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThan(0);

  for (const { parentPath, name } of files) {
    const text = readFileSync(join(parentPath, name), 'latin1');
    const payloads = [...text.matchAll(/"data":"([\w+/]+=*)"/g)].map(([, base64]) => atob(base64));
    expect([text, ...payloads].join('\n'), name).not.toMatch(
      /\b\d+@[a-z][\w-]+|file:\/\/|node_modules|\/(home|Users|root|tmp|var|dist)\//,
    );
  }
});
