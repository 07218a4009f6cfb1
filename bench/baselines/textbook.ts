// The design of Temporal's tutorials: a non-eager workflow start, one activity that POSTs and one that records.
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { createTempDirectory } from '../../test/support/processes.ts';
import { postEvent } from './post-event.ts';
import { serveRoute, startDefaultWorker } from './serve.ts';

const [temporalAddress, receiverUrl] = process.argv.slice(2);
const database = new Database(join(createTempDirectory('textbook'), 'attempts.db'));
database.exec('pragma journal_mode = WAL; pragma synchronous = FULL; create table attempts (id primary key, status)');
const insertAttempt = database.prepare('insert or replace into attempts values (?, ?)');

const { client, taskQueue } = await startDefaultWorker(temporalAddress, {
  postEvent: (event: { id: string }) => postEvent(receiverUrl, event),
  recordAttempt: async (eventId: string, statusCode: number) => void insertAttempt.run(eventId, statusCode),
});

serveRoute('/v1/events', (event) =>
  client.workflow.start('deliverEvent', { workflowId: event.id, taskQueue, args: [event] }),
);
