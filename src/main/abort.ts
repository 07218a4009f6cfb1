import { once } from 'node:events';

/** Resolves once `signal` has aborted, also if it has already. */
export async function waitForAbort(signal: AbortSignal): Promise<undefined> {
  if (!signal.aborted) await once(signal, 'abort');
}
