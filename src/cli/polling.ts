import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to true after `intervalMs`, or to false as soon as `signal` aborts. */
export const waitForNextPoll = (intervalMs: number, signal: AbortSignal): Promise<boolean> =>
  sleep(intervalMs, true, { signal }).catch(() => false);
