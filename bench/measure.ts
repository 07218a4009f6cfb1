import { setTimeout as sleep } from 'node:timers/promises';

/** The number of concurrent callers in a throughput measurement. */
export const CALLER_COUNT = 64;
/** Long enough for Payhook to record the previous attempt and complete its workflow. */
const IDLE_INTERVAL_MS = 50;

/** Returns the nearest-rank percentile of `values`. `fraction` is between 0 and 1. */
export function computePercentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1] ?? Number.NaN;
}

export function computeMedian(values: number[]): number {
  return computePercentile(values, 0.5);
}

/** Returns the duration of `operation` in milliseconds. */
export async function measureDuration(operation: () => unknown): Promise<number> {
  const startMs = performance.now();
  await operation();
  return performance.now() - startMs;
}

/** Calls `operation` `count` times, at most `concurrency` at once, and returns the results by index. */
export async function repeatOperation<T>(
  count: number,
  concurrency: number,
  operation: (index: number) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  let nextIndex = 0;
  async function runCaller() {
    for (let index = nextIndex++; index < count; index = nextIndex++) results[index] = await operation(index);
  }
  await Promise.all(Array.from({ length: concurrency }, runCaller));
  return results;
}

/** Calls `operation` from `concurrency` callers until `durationMs` has elapsed, and returns the number of calls. */
export async function repeatForDuration(
  durationMs: number,
  concurrency: number,
  operation: (index: number) => Promise<unknown>,
): Promise<number> {
  const deadlineMs = performance.now() + durationMs;
  let callCount = 0;
  async function runCaller() {
    while (performance.now() < deadlineMs) await operation(callCount++);
  }
  await Promise.all(Array.from({ length: concurrency }, runCaller));
  return callCount;
}

/** Returns the median duration of each operation. They run round-robin, so that noise affects them equally. */
export async function measureInterleaved(roundCount: number, operations: (() => unknown)[]): Promise<number[]> {
  const durations = operations.map((): number[] => []);
  for (let round = 0; round < roundCount; round++) {
    for (const [index, operation] of operations.entries()) durations[index].push(await measureDuration(operation));
  }
  return durations.map(computeMedian);
}

/** Returns operations per second in a closed loop: each caller starts an operation when its previous one completes. */
export async function measureThroughput(
  count: number,
  operation: (index: number) => Promise<unknown>,
  concurrency = CALLER_COUNT,
): Promise<number> {
  return (count * 1000) / (await measureDuration(() => repeatOperation(count, concurrency, operation)));
}

/** Collects `count` samples one at a time, each after an idle interval. */
export function sampleSequentially<T>(count: number, takeSample: () => Promise<T>): Promise<T[]> {
  return repeatOperation(count, 1, () => sleep(IDLE_INTERVAL_MS).then(takeSample));
}

/** Collects samples in an open loop: `ratePerSecond` start each second, whether or not earlier ones have completed. */
export function sampleAtRate<T>(ratePerSecond: number, durationMs: number, takeSample: () => Promise<T>): Promise<T[]> {
  const length = Math.ceil((ratePerSecond * durationMs) / 1000);
  return Promise.all(Array.from({ length }, (_, index) => sleep((index * 1000) / ratePerSecond).then(takeSample)));
}
