// A worker thread that keeps requests in flight and ignores `Retry-After`. Its own event loop keeps its work out of
// the latencies that the main thread measures. It posts the number of responses by status code.
import { parentPort, workerData } from 'node:worker_threads';
import { repeatForDuration } from './measure.ts';
import { type ApiRequest, fetchStatusCode } from './requests.ts';

export interface BusyClientOptions {
  /** Each is resent as soon as its response has arrived. */
  requests: ApiRequest[];
  durationMs: number;
}

const { requests, durationMs }: BusyClientOptions = workerData;
const countsByStatusCode = new Map<number, number>();

async function countResponse(request: ApiRequest): Promise<void> {
  const statusCode = await fetchStatusCode(request);
  countsByStatusCode.set(statusCode, (countsByStatusCode.get(statusCode) ?? 0) + 1);
}

await Promise.all(requests.map((request) => repeatForDuration(durationMs, 1, () => countResponse(request))));
parentPort?.postMessage(countsByStatusCode);
