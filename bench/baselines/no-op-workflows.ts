// Temporal's ceiling: workflows with one no-op local activity and Payhook's search attributes, started eagerly at the
// concurrency that is fastest on the dev server. A Payhook process registers the attributes.

import { randomUUID } from 'node:crypto';
import { defineSearchAttributeKey } from '@temporalio/common';
import { SEARCH_ATTRIBUTES } from '../../src/domain/enums.ts';
import { repeatOperation } from '../measure.ts';
import { serveRoute, startDefaultWorker } from './serve.ts';

const START_CONCURRENCY = 16;
const { client, taskQueue } = await startDefaultWorker(process.argv[2], { async doNothing() {} });

const buildSearchAttributes = () =>
  Object.entries(SEARCH_ATTRIBUTES).map(([label, name]) => ({
    key: defineSearchAttributeKey(name, 'KEYWORD'),
    value: label === 'eventId' ? randomUUID() : label,
  }));

serveRoute('/run', async ({ count }) => {
  const handles = await repeatOperation(count, START_CONCURRENCY, () =>
    client.workflow.start('runNoOpActivity', {
      workflowId: randomUUID(),
      taskQueue,
      requestEagerStart: true,
      typedSearchAttributes: buildSearchAttributes(),
    }),
  );
  await Promise.all(handles.slice(-START_CONCURRENCY).map((handle) => handle.result()));
});
