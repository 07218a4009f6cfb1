import { DomainError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { createBatcher } from '../services/batcher.ts';
import { runInTransaction, type ServiceContext, type TransactionContext } from '../services/context.ts';
import { assertCurrentKey } from '../services/encryption-key.ts';
import { type Operation, runIdempotently } from '../services/idempotency.ts';
import type { WorkQueue } from './work-queue.ts';

/** Runs the requests that change something. A change, its audit entry and its stored response commit together. */
export interface Committer<Response> {
  commitAlone(operation: Operation<Response>, actor: string): Promise<Response>;
  /** Concurrent publishes share a transaction. They add no audit entry, and a rejected one has written nothing. */
  commitPublish(publish: Publish<Response>): Promise<Response>;
}

interface Publish<Response> extends Operation<Response> {
  eventCount: number;
  byteCount: number;
}

/** Keeps a shared transaction within the delivery limit of a single request. */
const MAX_SHARED_EVENTS = LIMITS.deliveriesPerRequest / LIMITS.endpointsPerMerchant;

const getWeight = ({ eventCount, byteCount }: Publish<unknown>): number =>
  Math.max(Math.max(1, eventCount) / MAX_SHARED_EVENTS, byteCount / LIMITS.batchBytes);

function unwrapResult<Response>(result: Response | DomainError): Response {
  if (result instanceof DomainError) throw result;
  return result;
}

/** `batchQueue` decides when a transaction of requests with several events runs. */
export function createCommitter<Response>(context: ServiceContext, batchQueue: WorkQueue): Committer<Response> {
  const assertKey = ({ transaction, cipher }: TransactionContext) => assertCurrentKey(transaction, cipher);

  const runPublishes = (publishes: Publish<Response>[]) =>
    runInTransaction(context, async (inner) => {
      // Of a publish, only the stored response is encrypted.
      if (publishes.some(({ idempotency }) => idempotency)) await assertKey(inner);
      return runIdempotently(inner, publishes);
    });
  // Single events have their own queue, so that they never wait behind a series of large batches.
  const commitSingle = createBatcher({ getWeight, runBatch: runPublishes });
  const commitBatch = createBatcher({
    getWeight,
    runBatch: (publishes: Publish<Response>[]) => batchQueue.runTask(() => runPublishes(publishes)),
  });

  return {
    commitAlone: (operation, actor) =>
      runInTransaction(
        context,
        async (inner) => {
          await assertKey(inner);
          const [result] = await runIdempotently(inner, [operation]);
          // Throwing here rolls back what a rejected operation has written.
          return unwrapResult(result as Response | DomainError);
        },
        actor,
      ),
    commitPublish: async (publish) =>
      unwrapResult(await (publish.eventCount > 1 ? commitBatch : commitSingle)(publish)),
  };
}
