import { EventEmitter } from 'node:events';
import type { Brand } from '../domain/brand.ts';
import type { EndpointRef } from '../domain/endpoint.ts';
import { createIdGenerator, type IdGenerator } from '../domain/ids.ts';
import type { RetryPolicy } from '../domain/retry-policy.ts';
import type { Database, Transaction } from '../store/database.ts';
import type { Logger } from '../telemetry/logger.ts';
import type { Tracer } from '../telemetry/tracer.ts';
import { createSecretCipher, type SecretCipher } from './secret-cipher.ts';

export interface Clock {
  /** Returns the time in Unix milliseconds. */
  now(): number;
}

export type OutboxEventName = 'enqueued' | 'leaseReleased';

export interface ServiceSettings {
  encryptionKey: Buffer;
  policy: RetryPolicy;
  /** How long an endpoint may stay in the state `failing` before it is disabled. */
  disableAfterMs: number;
  timeoutMs: number;
  brand: Brand;
}

interface ServiceDependencies {
  database: Database;
  settings: ServiceSettings;
  log: Logger;
  /** Undefined unless tracing is enabled. */
  tracer?: Tracer;
  clock: Clock;
  random(): number;
}

/** What every service needs. Tests inject the clock and the random source. */
export interface ServiceContext extends ServiceDependencies {
  cipher: SecretCipher;
  ids: IdGenerator;
  /** Reports this process's new outbox entries and released leases, so that its dispatcher need not poll for them. */
  outboxEvents: EventEmitter<Record<OutboxEventName, [EndpointRef]>>;
  /** `ended` resolves when this process's last publish that locks ordered endpoints has committed, or has taken too long. */
  orderedPublish: { ended?: Promise<void> };
}

/** The context of a service that is one step of its caller's transaction. */
export interface TransactionContext extends ServiceContext {
  transaction: Transaction;
  /** Who makes the change, as the audit log names them. */
  actor: string;
}

export const createServiceContext = (dependencies: ServiceDependencies): ServiceContext => ({
  ...dependencies,
  cipher: createSecretCipher(dependencies.settings.encryptionKey),
  ids: createIdGenerator(() => dependencies.clock.now(), dependencies.random),
  outboxEvents: new EventEmitter(),
  orderedPublish: {},
});

export const runInTransaction = <Result>(
  context: ServiceContext,
  work: (context: TransactionContext) => Promise<Result>,
  actor = 'payhook',
): Promise<Result> => context.database.runTransaction((transaction) => work({ ...context, transaction, actor }));
