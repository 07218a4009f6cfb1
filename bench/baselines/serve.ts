import { randomUUID } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import express from 'express';

/** Serves `POST path` on a free port, and sends the base URL to the parent process. */
export function serveRoute(path: string, handleBody: (body: { id: string; count: number }) => unknown): void {
  const server = express()
    .post(path, express.json({ type: () => true }), async (request, response) => {
      await handleBody(request.body);
      response.status(202).json({ id: request.body.id });
    })
    .listen(0, '127.0.0.1', () => process.send?.(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
  process.on('disconnect', () => process.exit());
}

/** Starts a worker with the SDK's default settings, and returns a client that shares its connection. */
export async function startDefaultWorker(address: string, activities = {}) {
  const { DefaultLogger, NativeConnection, Runtime, Worker } = await import('@temporalio/worker');
  const { Client } = await import('@temporalio/client');
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({ address });
  const taskQueue = randomUUID();
  const workflowsPath = fileURLToPath(new URL('workflows.ts', import.meta.url));
  void (await Worker.create({ connection, taskQueue, activities, workflowsPath })).run();
  return { client: new Client({ connection }), taskQueue };
}
