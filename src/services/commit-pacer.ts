/** With this many dispatches in flight Temporal is the limit, so a short wait costs no throughput. */
const SATURATION_COUNT = 8;
const SATURATED_WAIT_MS = 50;
const RECORD_WAIT_MS = 25;

/**
 * Lets the beginnings and records of workflows' attempts share transactions. Temporal starts them one at a time, so
 * each would otherwise have its own. Each wait ends when the writer gets its next operation.
 */
export class CommitPacer {
  /** Each dispatch is about to begin an attempt. */
  #dispatchCount = 0;
  #exclusiveDispatchCount = 0;
  #nextOperation: PromiseWithResolvers<void> | undefined;

  /** Counts a dispatch until the result is disposed. It `isExclusive` if no other merchant is sending. */
  trackDispatch({ isExclusive }: { isExclusive: boolean }): Disposable {
    const addToCounts = (increment: number) => {
      this.#dispatchCount += increment;
      if (isExclusive) this.#exclusiveDispatchCount += increment;
    };
    addToCounts(1);
    return { [Symbol.dispose]: () => addToCounts(-1) };
  }

  reportOperation(): void {
    this.#nextOperation?.resolve();
    this.#nextOperation = undefined;
  }

  /** This delays a POST, so one merchant's burst never makes another merchant wait here. */
  async waitBeforeBegin(): Promise<void> {
    if (this.#isSaturated) await this.#waitForOperation(SATURATED_WAIT_MS);
  }

  async waitBeforeRecord(): Promise<void> {
    if (this.#dispatchCount > 0) await this.#waitForOperation(this.#isSaturated ? SATURATED_WAIT_MS : RECORD_WAIT_MS);
  }

  get #isSaturated(): boolean {
    return this.#exclusiveDispatchCount >= SATURATION_COUNT;
  }

  async #waitForOperation(timeoutMs: number): Promise<void> {
    this.#nextOperation ??= Promise.withResolvers();
    const timeout = setTimeout(() => this.reportOperation(), timeoutMs);
    await this.#nextOperation.promise;
    clearTimeout(timeout);
  }
}
