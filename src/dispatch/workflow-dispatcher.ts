import {
  type Claim,
  type ClaimPlanner,
  type ClaimResult,
  claimForWorkflows,
  type EndpointClaimRequest,
} from '../services/claims.ts';
import { submitCommand } from '../services/delivery-writer.ts';
import { type AdaptiveLimiter, createAdaptiveLimiter } from './adaptive-limiter.ts';
import { type ClaimConsumer, ClaimLoop } from './claim-loop.ts';
import type { ConcurrencyLimiter } from './concurrency-limiter.ts';
import { type DispatchDependencies, dispatchDelivery } from './dispatch-delivery.ts';

export interface WorkflowDispatcherDependencies extends DispatchDependencies {
  limiter: ConcurrencyLimiter;
  /** How many starts and signals Temporal is given at once. More only make each one slower. */
  maxDispatches: number;
}

/**
 * How long a dispatch keeps its slot while no attempt starts in this process. Through the task queue it may start in
 * another. An eager start waits much longer, or an overloaded worker would be given tasks until they all time out.
 */
const ATTEMPT_START_TIMEOUT_MS = { taskQueue: 200, eagerStart: 5000 };
const RETRY_DELAY_MS = { infrastructure: 1000, permanent: 30_000 };
/** This many different deliveries failing without a success between them is an outage, and pauses all dispatch. */
const OUTAGE_THRESHOLD = 16;

/** Starts and signals workflows, at Temporal's pace. */
export class WorkflowDispatcher implements ClaimConsumer<Claim> {
  readonly loop: ClaimLoop<Claim> = new ClaimLoop(this);
  readonly #dependencies: WorkflowDispatcherDependencies;
  readonly #includesFirstAttempts: boolean;
  readonly #adaptiveLimiter: AdaptiveLimiter;
  readonly #attemptStartResolvers = new Map<string, () => void>();
  readonly #failedDeliveryIds = new Set<string>();
  #pausedUntil = 0;
  #isFailing = false;

  constructor(
    dependencies: WorkflowDispatcherDependencies,
    { includesFirstAttempts }: { includesFirstAttempts: boolean },
  ) {
    const { limiter, maxDispatches } = dependencies;
    this.#dependencies = dependencies;
    this.#includesFirstAttempts = includesFirstAttempts;
    this.#adaptiveLimiter = createAdaptiveLimiter(maxDispatches, limiter.attempts);
    limiter.on('attemptStarted', (deliveryId) => this.#attemptStartResolvers.get(deliveryId)?.());
  }

  countFreeSlots(processingCount: number): number {
    const { limiter, maxDispatches } = this.#dependencies;
    return Date.now() < this.#pausedUntil ? 0 : Math.min(maxDispatches, limiter.availableSlots) - processingCount;
  }

  getCapacity(merchantId: string, planned: EndpointClaimRequest[]): number {
    return this.#dependencies.limiter.hasCapacity(merchantId)
      ? this.#adaptiveLimiter.getCapacity(merchantId, planned)
      : 0;
  }

  claim(planRequests: ClaimPlanner): Promise<ClaimResult<Claim>[]> {
    return claimForWorkflows(this.#dependencies.writer, planRequests, {
      includesFirstAttempts: this.#includesFirstAttempts,
    });
  }

  /** Lasts until the attempt starts, so a POST that waits for a slow receiver holds no dispatch slot. */
  async processClaim(claim: Claim): Promise<void> {
    const attemptStart = Promise.withResolvers<void>();
    async function waitForAttemptStart(timeoutMs: number): Promise<void> {
      using _timeout = setTimeout(attemptStart.resolve, timeoutMs);
      await attemptStart.promise;
    }
    using _dispatch = this.#dependencies.writer.pacer.trackDispatch({ isExclusive: !this.#adaptiveLimiter.isShared() });
    this.#attemptStartResolvers.set(claim.deliveryId, attemptStart.resolve);
    try {
      const route = await this.#adaptiveLimiter.runDispatch(claim.merchantId, async () => {
        const route = await dispatchDelivery(this.#dependencies, claim);
        if (route === 'eagerStart') await waitForAttemptStart(ATTEMPT_START_TIMEOUT_MS[route]);
        return route;
      });
      this.#reportSuccess();
      if (route === 'taskQueue') {
        using _task = this.#adaptiveLimiter.trackQueuedTask(claim.merchantId);
        this.loop.scheduleClaim();
        await waitForAttemptStart(ATTEMPT_START_TIMEOUT_MS[route]);
      }
    } catch (error) {
      await this.#deferClaim(claim, error);
    } finally {
      this.#attemptStartResolvers.delete(claim.deliveryId);
    }
  }

  /** Only this delivery backs off, and it frees its endpoint's slot meanwhile. */
  async #deferClaim({ deliveryId }: Claim, error: unknown): Promise<void> {
    const { writer, engine } = this.#dependencies;
    this.reportFailure(error);
    const isPermanent = engine.isPermanentError(error);
    if (!isPermanent && this.#failedDeliveryIds.size < OUTAGE_THRESHOLD) this.#failedDeliveryIds.add(deliveryId);
    if (this.#failedDeliveryIds.size === OUTAGE_THRESHOLD) {
      this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + RETRY_DELAY_MS.infrastructure);
    }
    const retryAt = writer.context.clock.now() + RETRY_DELAY_MS[isPermanent ? 'permanent' : 'infrastructure'];
    // If this fails too, the lease expires instead.
    await submitCommand(writer, deliveryId, { type: 'releaseClaim', retryAt }).catch(() => {});
  }

  reportFailure(error: unknown): void {
    const { writer, metrics } = this.#dependencies;
    metrics.dispatchErrors.inc();
    if (!this.#isFailing) writer.context.log.warn({ err: error }, 'dispatching failed; deliveries wait in the store');
    this.#isFailing = true;
  }

  #reportSuccess(): void {
    if (this.#isFailing) this.#dependencies.writer.context.log.info('dispatching works again');
    this.#isFailing = false;
    this.#failedDeliveryIds.clear();
  }
}
