import type { Client } from '@temporalio/client';

/** A call to a server that is down fails well within the lease of the delivery that it dispatches. */
const CALL_TIMEOUT_MS = 5000;

export const callWithDeadline = <Result>(client: Client, call: () => Promise<Result>): Promise<Result> =>
  client.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
