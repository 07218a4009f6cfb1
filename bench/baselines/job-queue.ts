// A sender without Temporal: one Graphile Worker job per event, with batched fetches and completions. It has no
// authentication, endpoint limits or attempt log.
import { Logger, run } from 'graphile-worker';
import { postEvent } from './post-event.ts';
import { serveRoute } from './serve.ts';

const [connectionString, receiverUrl] = process.argv.slice(2);
const runner = await run({
  preset: {
    worker: {
      connectionString,
      concurrentJobs: 64,
      maxPoolSize: 16,
      localQueue: { size: 500 },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
      logger: new Logger(() => () => {}),
    },
  },
  taskList: { postEvent: async (event) => void (await postEvent(receiverUrl, event as { id: string })) },
});

serveRoute('/v1/events', (event) => runner.addJob('postEvent', event));
