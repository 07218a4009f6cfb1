import { msToTs } from '@temporalio/common';
import { NativeConnection } from '@temporalio/worker';
import type { TemporalSettings } from '../../temporal/connection.ts';

/** Retains closed workflows for 7 days. The dev server's default is 1 day, and it has no flag to change that. */
export async function setNamespaceRetention({ connection: options, namespace }: TemporalSettings): Promise<void> {
  const connection = await NativeConnection.connect(options);
  await connection.workflowService
    .updateNamespace({ namespace, config: { workflowExecutionRetentionTtl: msToTs('7d') } })
    .finally(() => connection.close());
}
