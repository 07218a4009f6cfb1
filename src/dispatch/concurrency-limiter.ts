import { EventEmitter } from 'node:events';
import type { AttemptLimiter, AttemptSlot } from '../services/attempts.ts';
import { InFlightCounter } from './in-flight-counter.ts';

/** The fraction of the capacity that one merchant's slow endpoints can fill. */
const MERCHANT_SHARE = 0.5;
/** An attempt that waits longer for its endpoint's lock counts as started, so that it frees its dispatch slot. */
const BEGIN_TIMEOUT_MS = 500;

/** Counts and bounds the attempts of this process. The activities take its slots, and the dispatcher follows it. */
export class ConcurrencyLimiter
  extends EventEmitter<{ attemptStarted: [deliveryId: string]; slotReleased: [] }>
  implements AttemptLimiter
{
  readonly attempts = new InFlightCounter();
  readonly #capacity: number;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  get availableSlots(): number {
    return this.#capacity - this.attempts.total;
  }

  hasCapacity(merchantId: string): boolean {
    return this.availableSlots > 0 && this.attempts.getCount(merchantId) < this.#capacity * MERCHANT_SHARE;
  }

  trackBegin(deliveryId: string): () => void {
    const reportStarted = () => {
      clearTimeout(beginTimeout);
      this.emit('attemptStarted', deliveryId);
    };
    const beginTimeout = setTimeout(reportStarted, BEGIN_TIMEOUT_MS);
    return reportStarted;
  }

  createSlot(): AttemptSlot {
    let operation: Disposable | undefined;
    return {
      tryAcquire: (merchantId) => {
        if (!operation && this.hasCapacity(merchantId)) operation = this.attempts.trackOperation(merchantId);
        return operation !== undefined;
      },
      [Symbol.dispose]: () => {
        operation?.[Symbol.dispose]();
        if (operation) this.emit('slotReleased');
      },
    };
  }
}
