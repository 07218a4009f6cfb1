import type { LeasedAttempt } from '../services/attempts.ts';
import { type Claim, claimFirstAttempts, type DirectClaim, findDispatchableEndpoints } from '../services/claims.ts';
import type { ServiceContext } from '../services/context.ts';
import { ClaimLoop } from './claim-loop.ts';
import { WorkflowDispatcher, type WorkflowDispatcherDependencies } from './workflow-dispatcher.ts';

interface DispatcherDependencies extends WorkflowDispatcherDependencies {
  /** Sends and records a first attempt. Without it, every attempt runs in a workflow. */
  executeDirectAttempt?(attempt: LeasedAttempt): Promise<unknown>;
}

/** Bounds one claim's statement. Each claim takes a slot, so `PAYHOOK_CONCURRENCY` bounds the bodies in memory. */
const MAX_DIRECT_CLAIMS = 256;

/** Moves deliveries out of the outbox: fairly, and within the limits of each endpoint and of this process. */
export class Dispatcher {
  readonly #context: ServiceContext;
  /** The first loop sees each endpoint first, and passes on those with an entry that it does not take. */
  readonly #loops: [ClaimLoop<Claim>] | [ClaimLoop<DirectClaim>, ClaimLoop<Claim>];

  constructor(dependencies: DispatcherDependencies) {
    const { writer, limiter, executeDirectAttempt } = dependencies;
    const workflows = new WorkflowDispatcher(dependencies, { includesFirstAttempts: !executeDirectAttempt });
    this.#context = writer.context;
    this.#loops = executeDirectAttempt
      ? [createDirectLoop(dependencies, executeDirectAttempt, workflows), workflows.loop]
      : [workflows.loop];
    const [firstLoop] = this.#loops;
    writer.context.outboxEvents
      .on('enqueued', (endpoint) => firstLoop.reportNewEntry(endpoint))
      .on('leaseReleased', (endpoint) => firstLoop.addEndpoint(endpoint));
    limiter.on('slotReleased', () => this.#scheduleClaims());
  }

  /** Finds what this process was not notified of: the commits of other processes, expired leases and delays. */
  async poll(): Promise<void> {
    const [firstLoop] = this.#loops;
    for (const loop of this.#loops) loop.resetFullEndpoints();
    for (const endpoint of await findDispatchableEndpoints(this.#context)) firstLoop.addEndpoint(endpoint);
    this.#scheduleClaims();
  }

  /** Resolves once no dispatch or direct attempt is in flight. */
  async stop(): Promise<void> {
    await Promise.all(this.#loops.map((loop) => loop.stop()));
  }

  #scheduleClaims(): void {
    for (const loop of this.#loops) loop.scheduleClaim();
  }
}

function createDirectLoop(
  { writer, limiter }: DispatcherDependencies,
  executeAttempt: (attempt: LeasedAttempt) => Promise<unknown>,
  workflows: WorkflowDispatcher,
): ClaimLoop<DirectClaim> {
  return new ClaimLoop<DirectClaim>({
    countFreeSlots: () => Math.min(limiter.availableSlots, MAX_DIRECT_CLAIMS),
    getCapacity: (merchantId) => (limiter.hasCapacity(merchantId) ? MAX_DIRECT_CLAIMS : 0),
    claim: (planRequests) => claimFirstAttempts(writer, planRequests, limiter),
    async processClaim({ attempt, slot }) {
      using _slot = slot;
      // The outbox entry stays, so the delivery is claimed again when its lease has expired.
      await executeAttempt(attempt).catch((error) =>
        writer.context.log.error(
          { err: error, delivery_id: attempt.delivery.id },
          'attempt failed and will be retried',
        ),
      );
    },
    reportFailure: (error) => workflows.reportFailure(error),
    passEndpoint: (endpoint) => workflows.loop.addEndpoint(endpoint),
  });
}
