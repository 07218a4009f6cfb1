import { setTimeout as sleep, setImmediate as yieldToEventLoop } from 'node:timers/promises';

interface WorkQueueOptions {
  concurrency: number;
  /**
   * Returns how long a slot stays unavailable after a task during which the event loop was active for `activeMs`.
   * This leaves the event loop to other work. A concurrency limit alone would not, since SQLite is synchronous.
   */
  getCooldownMs(activeMs: number, waitingCount: number): number;
  onIdle?(): void;
}

const getActiveMs = () => performance.eventLoopUtilization().active;

/** Runs tasks in FIFO order, at most `concurrency` at once. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiters: (() => void)[] = [];
  #usedSlotCount = 0;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  get waitingCount(): number {
    return this.#waiters.length;
  }

  async runTask<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.#usedSlotCount < this.#options.concurrency) this.#usedSlotCount++;
    else await new Promise<void>((resolve) => this.#waiters.push(resolve));
    const startActiveMs = getActiveMs();
    try {
      return await task();
    } finally {
      void this.#releaseSlot(getActiveMs() - startActiveMs);
    }
  }

  async #releaseSlot(activeMs: number): Promise<void> {
    // Tasks that arrive in the same iteration of the event loop are concurrent, even if each completes synchronously.
    await yieldToEventLoop();
    const cooldownMs = this.#options.getCooldownMs(activeMs, this.waitingCount);
    if (cooldownMs > 0) await sleep(cooldownMs);
    const startNextTask = this.#waiters.shift();
    if (startNextTask) startNextTask();
    else if (--this.#usedSlotCount === 0) this.#options.onIdle?.();
  }
}
