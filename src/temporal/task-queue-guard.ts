// A worker cannot serve another database's workflows, so two installations must not poll one task queue.
import { hostname } from 'node:os';
import type { Client } from '@temporalio/client';
import { callWithDeadline } from './deadline.ts';

export interface WorkerIdentity {
  installationId: string;
  startedAt: number;
}

const IDENTITY_PATTERN = / installation=(?<installationId>\S+) started=(?<startedAt>\d+)$/;
const TASK_QUEUE_TYPE_ACTIVITY = 2;
/** A live worker renews its long poll every minute. Temporal lists one that has stopped for five. */
const POLLER_MAX_IDLE_MS = 75_000;

/** Temporal shows this for each poller of a task queue. */
export const formatWorkerIdentity = ({ installationId, startedAt }: WorkerIdentity): string =>
  `${process.pid}@${hostname()} installation=${installationId} started=${startedAt}`;

/** Returns the identity of a live worker of another installation that started before `own`, if there is one. */
export async function findConflictingWorker(
  client: Client,
  taskQueue: string,
  own: WorkerIdentity,
): Promise<string | undefined> {
  const { pollers } = await callWithDeadline(client, () =>
    client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: taskQueue },
      taskQueueType: TASK_QUEUE_TYPE_ACTIVITY,
    }),
  );
  const conflicting = pollers.find(({ identity, lastAccessTime }) => {
    const other = IDENTITY_PATTERN.exec(identity ?? '')?.groups;
    const isLive = Number(lastAccessTime?.seconds) * 1000 > Date.now() - POLLER_MAX_IDLE_MS;
    return other && isLive && other.installationId !== own.installationId && Number(other.startedAt) <= own.startedAt;
  });
  return conflicting?.identity ?? undefined;
}
