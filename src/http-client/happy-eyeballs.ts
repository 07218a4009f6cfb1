import type { Socket } from 'node:net';

/** The delay before the next address is tried in parallel: RFC 8305's Connection Attempt Delay. */
const ATTEMPT_DELAY_MS = 250;

/**
 * Returns the first connection that `connectAddress` opens to one of `addresses`, and aborts the others. If all fail,
 * or `signal` aborts, rejects with an `AggregateError` of the errors in the order of `addresses`.
 *
 * Node.js's `autoSelectFamily` is not used, because it cannot connect through a proxy.
 */
export async function connectHappyEyeballs(
  addresses: string[],
  connectAddress: (address: string, signal: AbortSignal) => Promise<Socket>,
  signal: AbortSignal,
): Promise<Socket> {
  const controller = new AbortController();
  const attemptSignal = AbortSignal.any([signal, controller.signal]);
  const attempts: Promise<Socket>[] = [];
  const firstConnection = Promise.withResolvers<true>();

  for (const address of addresses) {
    const attempt = connectAddress(address, attemptSignal);
    attempts.push(attempt);
    const nextAttemptDue = Promise.withResolvers<false>();
    const startNextAttempt = (): void => nextAttemptDue.resolve(false);
    const timer = setTimeout(startNextAttempt, ATTEMPT_DELAY_MS);
    attempt.then(() => firstConnection.resolve(true), startNextAttempt);
    const hasConnected = await Promise.race([firstConnection.promise, nextAttemptDue.promise]);
    clearTimeout(timer);
    if (hasConnected || signal.aborted) break;
  }

  const socket = await Promise.any(attempts);
  controller.abort();
  for (const attempt of attempts) {
    attempt.then(
      (otherSocket) => otherSocket !== socket && otherSocket.destroy(),
      () => {},
    );
  }
  return socket;
}
