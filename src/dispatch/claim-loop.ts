import type { EndpointRef } from '../domain/endpoint.ts';
import type { ClaimPlanner, ClaimResult, EndpointClaimRequest } from '../services/claims.ts';
import { FairQueue } from './fair-queue.ts';

export interface ClaimConsumer<Item> {
  /** Returns how many claims it can take, beside those that it is processing. */
  countFreeSlots(processingCount: number): number;
  /** Returns how many of them `merchantId` may take, beside those that are `planned`. */
  getCapacity(merchantId: string, planned: EndpointClaimRequest[]): number;
  claim(planRequests: ClaimPlanner): Promise<ClaimResult<Item>[]>;
  /** Never rejects. */
  processClaim(item: Item): Promise<void>;
  reportFailure(error: unknown): void;
  /** `endpoint` has an entry that this consumer does not take. */
  passEndpoint?(endpoint: EndpointRef): void;
}

const LOCKED_ENDPOINT_RETRY_MS = 25;

/** Claims outbox entries for a consumer whenever it has capacity, from each waiting merchant in turn. */
export class ClaimLoop<Item> {
  readonly #consumer: ClaimConsumer<Item>;
  readonly #queue = new FairQueue();
  /** Endpoints whose last claim left no capacity, so that a new entry is no reason for another claim. */
  readonly #fullEndpointIds = new Set<string>();
  readonly #processing = new Set<Promise<void>>();
  #claiming: Promise<void> | undefined;
  #isStopped = false;

  constructor(consumer: ClaimConsumer<Item>) {
    this.#consumer = consumer;
  }

  /** `endpoint` may have both an entry and capacity. */
  addEndpoint(endpoint: EndpointRef): void {
    this.#queue.add(endpoint);
    this.scheduleClaim();
  }

  reportNewEntry(endpoint: EndpointRef): void {
    if (!this.#fullEndpointIds.has(endpoint.endpointId)) this.addEndpoint(endpoint);
  }

  /** Discards what earlier claims have shown, since other processes and time also free capacity. */
  resetFullEndpoints(): void {
    this.#fullEndpointIds.clear();
  }

  /** Adds a claim to the writer's next transaction, unless one is pending or there is nothing to claim. */
  scheduleClaim(): void {
    if (this.#claiming || this.#countFreeSlots() <= 0) return;
    if (!this.#queue.hasEligible((merchantId) => this.#consumer.getCapacity(merchantId, []) > 0)) return;
    this.#claiming = this.#claimAndProcess()
      .catch((error) => this.#consumer.reportFailure(error))
      .finally(() => {
        this.#claiming = undefined;
        this.scheduleClaim();
      });
  }

  /** Resolves once every claim has been processed. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#claiming;
    await Promise.all(this.#processing);
  }

  #countFreeSlots(): number {
    return this.#isStopped ? 0 : this.#consumer.countFreeSlots(this.#processing.size);
  }

  /** Divides the free slots among the waiting merchants, and each merchant's share among its waiting endpoints. */
  #planClaims(): EndpointClaimRequest[] {
    const requests: EndpointClaimRequest[] = [];
    for (let freeSlots = this.#countFreeSlots(); freeSlots > 0;) {
      const merchantShare = freeSlots / this.#queue.merchantCount;
      const endpoint = this.#queue.takeNext((merchantId) => this.#consumer.getCapacity(merchantId, requests) > 0);
      if (!endpoint) break;
      const share = Math.ceil(merchantShare / (1 + this.#queue.countEndpoints(endpoint.merchantId)));
      const maxCount = Math.min(share, this.#consumer.getCapacity(endpoint.merchantId, requests));
      requests.push({ ...endpoint, maxCount });
      freeSlots -= maxCount;
    }
    return requests;
  }

  async #claimAndProcess(): Promise<void> {
    for (const { request, claims, outcome, hasPassedEntry } of await this.#consumer.claim(() => this.#planClaims())) {
      if (outcome === 'full') this.#fullEndpointIds.add(request.endpointId);
      else this.#fullEndpointIds.delete(request.endpointId);
      if (outcome === 'limited') this.#queue.add(request);
      if (outcome === 'locked') setTimeout(() => this.addEndpoint(request), LOCKED_ENDPOINT_RETRY_MS).unref();
      if (hasPassedEntry) this.#consumer.passEndpoint?.(request);
      for (const claim of claims) {
        const processing: Promise<void> = this.#consumer.processClaim(claim).finally(() => {
          this.#processing.delete(processing);
          this.scheduleClaim();
        });
        this.#processing.add(processing);
      }
    }
  }
}
