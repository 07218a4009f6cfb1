import type { EndpointRef } from '../domain/endpoint.ts';

/** The endpoints that wait for the dispatcher, in round-robin order by merchant and within each merchant. */
export class FairQueue {
  // Maps and sets keep insertion order, so deleting and adding an entry moves it to the back.
  readonly #endpointsByMerchant = new Map<string, Set<string>>();

  get merchantCount(): number {
    return this.#endpointsByMerchant.size;
  }

  countEndpoints(merchantId: string): number {
    return this.#endpointsByMerchant.get(merchantId)?.size ?? 0;
  }

  add({ merchantId, endpointId }: EndpointRef): void {
    this.#endpointsByMerchant.getOrInsertComputed(merchantId, () => new Set()).add(endpointId);
  }

  hasEligible(isEligible: (merchantId: string) => boolean): boolean {
    return this.#endpointsByMerchant.keys().some(isEligible);
  }

  /** Removes and returns the next endpoint of the next eligible merchant. */
  takeNext(isEligible: (merchantId: string) => boolean): EndpointRef | undefined {
    for (const [merchantId, endpointIds] of this.#endpointsByMerchant) {
      const [endpointId] = endpointIds;
      if (endpointId === undefined || !isEligible(merchantId)) continue;
      endpointIds.delete(endpointId);
      this.#endpointsByMerchant.delete(merchantId);
      if (endpointIds.size > 0) this.#endpointsByMerchant.set(merchantId, endpointIds);
      return { merchantId, endpointId };
    }
    return undefined;
  }
}
