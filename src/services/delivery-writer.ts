import pRetry from 'p-retry';
import type { DeliveryCommand, DeliveryState } from '../domain/delivery-commands.ts';
import { LIMITS } from '../domain/limits.ts';
import { type ClaimRequest, lockSelectedEndpoints } from '../store/delivery-states.ts';
import { createBatcher } from './batcher.ts';
import { CommitPacer } from './commit-pacer.ts';
import { runInTransaction, type ServiceContext } from './context.ts';
import { DeliveryBatch } from './delivery-batch.ts';

/** Within a batch, finished attempts free their slots before others begin, and claims take what is left. */
const PHASES = ['update', 'begin', 'claim'] as const;

export type WriterOperation<Result> = { apply(batch: DeliveryBatch): Result | Promise<Result> } & (
  | { phase: 'update' | 'begin'; deliveryId: string }
  /** `getRequests` is called when the transaction starts, and returns the same requests if it is called again. */
  | { phase: 'claim'; getRequests(): ClaimRequest[] }
);

/** Runs the delivery operations of one process in shared transactions, one at a time. */
export interface DeliveryWriter {
  readonly context: ServiceContext;
  readonly pacer: CommitPacer;
  /** Resolves with the operation's result once that is committed. `apply` may run more than once. */
  submit<Result>(operation: WriterOperation<Result>): Promise<Result>;
}

const MAX_BATCH_OPERATIONS = 256;
const MAX_BATCH_BYTES = 16 * 1024 * 1024;
/** After this many tries an operation queues for its lock, so that other transactions cannot starve it. */
const LOCK_TRIES = 25;
const LOCK_BACKOFF = { minTimeout: 5, maxTimeout: 20, randomize: true };

/** The result of an operation whose endpoint is locked by another transaction. */
class EndpointLockedError extends Error {
  readonly endpointId: string;

  constructor(endpointId: string) {
    super(`Endpoint ${endpointId} is locked by another transaction.`);
    this.endpointId = endpointId;
  }
}

/** A `begin` loads an event body, whose size is not known beforehand. */
const getWeight = ({ phase }: WriterOperation<unknown>): number =>
  phase === 'begin' ? LIMITS.eventBytes / MAX_BATCH_BYTES : 1 / MAX_BATCH_OPERATIONS;

async function runOperations(
  context: ServiceContext,
  operations: WriterOperation<unknown>[],
  skipLocked: boolean,
): Promise<unknown[]> {
  const selection = {
    deliveryIds: operations.flatMap((operation) => (operation.phase === 'claim' ? [] : operation.deliveryId)),
    bodyIds: operations.flatMap((operation) => (operation.phase === 'begin' ? operation.deliveryId : [])),
    claims: operations.flatMap((operation) => (operation.phase === 'claim' ? operation.getRequests() : [])),
  };

  return runInTransaction(context, async (transactionContext) => {
    const endpoints = await lockSelectedEndpoints(transactionContext.transaction, selection, { skipLocked });
    const batch = new DeliveryBatch(transactionContext, endpoints);
    await batch.load(selection);
    const results: unknown[] = [];
    for (const phase of PHASES) {
      for (const [index, operation] of operations.entries()) {
        if (operation.phase !== phase) continue;
        const endpointId = operation.phase === 'claim' ? undefined : batch.getEndpointId(operation.deliveryId);
        results[index] =
          endpointId === undefined || batch.holdsLock(endpointId)
            ? await operation.apply(batch)
            : new EndpointLockedError(endpointId);
      }
    }
    await batch.flush();
    return results;
  });
}

export function createDeliveryWriter(context: ServiceContext): DeliveryWriter {
  // The shared transaction never waits for a lock, so an endpoint that is locked elsewhere delays no other.
  const runSkippingLocks = createBatcher({
    getWeight,
    runBatch: (items) => runOperations(context, items, true),
    waitUntilReady: () => context.orderedPublish.ended,
  });
  const runAwaitingLocks = createBatcher({ getWeight, runBatch: (items) => runOperations(context, items, false) });

  // Only one endpoint is awaited at a time: a transaction that waited for two could hold one's lock meanwhile.
  const lockQueue = { endpointId: '', size: 0 };

  async function runInLockQueue(operation: WriterOperation<unknown>, endpointId: string): Promise<unknown> {
    if (lockQueue.size > 0 && lockQueue.endpointId !== endpointId) return runSkippingLocks(operation);
    lockQueue.endpointId = endpointId;
    lockQueue.size++;
    const result = await runAwaitingLocks(operation).finally(() => lockQueue.size--);
    if (result instanceof EndpointLockedError) throw new Error(`Endpoint ${endpointId} does not exist.`);
    return result;
  }

  const pacer = new CommitPacer();

  function submit<Result>(operation: WriterOperation<Result>): Promise<Result> {
    pacer.reportOperation();
    let lockedEndpointId = '';
    async function tryOperation(tryNumber: number): Promise<Result> {
      const result = await (tryNumber <= LOCK_TRIES
        ? runSkippingLocks(operation)
        : runInLockQueue(operation, lockedEndpointId));
      if (!(result instanceof EndpointLockedError)) return result as Result;
      lockedEndpointId = result.endpointId;
      throw result;
    }
    return pRetry(tryOperation, {
      ...LOCK_BACKOFF,
      retries: Number.POSITIVE_INFINITY,
      shouldRetry: ({ error }) => error instanceof EndpointLockedError,
    });
  }

  return { context, pacer, submit };
}

/** Applies `command` in the writer's next transaction, and returns the new state. */
export const submitCommand = (
  writer: DeliveryWriter,
  deliveryId: string,
  command: DeliveryCommand,
): Promise<DeliveryState> =>
  writer.submit({ phase: 'update', deliveryId, apply: (batch) => batch.apply(deliveryId, command).state });
