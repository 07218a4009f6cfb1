/** Counts operations in flight, in total and per merchant. */
export class InFlightCounter {
  readonly #countsByMerchant = new Map<string, number>();
  #total = 0;

  get total(): number {
    return this.#total;
  }

  getCount(merchantId: string): number {
    return this.#countsByMerchant.get(merchantId) ?? 0;
  }

  /** Counts one operation until the result is disposed. */
  trackOperation(merchantId: string): Disposable {
    this.#add(merchantId, 1);
    return { [Symbol.dispose]: () => this.#add(merchantId, -1) };
  }

  #add(merchantId: string, increment: number): void {
    const count = this.getCount(merchantId) + increment;
    if (count === 0) this.#countsByMerchant.delete(merchantId);
    else this.#countsByMerchant.set(merchantId, count);
    this.#total += increment;
  }
}
