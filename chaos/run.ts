import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectSuccess } from '../test/support/api.ts';
import { waitUntil } from '../test/support/processes.ts';
import { CLIENT_ERROR_LIMIT, checkObservations } from './check.ts';
import { startCluster } from './cluster.ts';
import { readFinalDeliveries } from './final-state.ts';
import { createObservations, type Observations } from './observations.ts';
import { type Database, type Fault, planFaults, type RunOptions } from './plan.ts';
import { publishEvents } from './publisher.ts';
import { startUnreliableReceiver } from './receiver.ts';

/** The `max_concurrency` of each merchant's endpoint. The backlog reaches the low ones. */
const CONCURRENCY_LIMITS = [1, 1, 2, 2, 2, 2, 3, 4, ...Array(12).fill(16)];
const SETTINGS = {
  PAYHOOK_RETRY_SCHEDULE: '500ms,1s,2s,2s,2s,2s,2s,2s,2s',
  PAYHOOK_CLIENT_ERROR_LIMIT: String(CLIENT_ERROR_LIMIT),
};
/** Longer than any lease, Temporal timeout or reconciliation interval that recovery from a fault depends on. */
const STALL_TIMEOUT_MS = 75_000;
/** More POSTs per event than this mean that Payhook resends without end. */
const MAX_POSTS_PER_EVENT = 10;

interface RunContext {
  /** Receives Payhook's logs and the observations. */
  outputDirectory: string;
  logProgress(line: string): void;
  signal: AbortSignal;
}

/** Aborts its `signal` if no POST arrives for `STALL_TIMEOUT_MS` without a fault, or if POSTs never stop. */
function startWatchdog({ posts, faults }: Observations, { eventCount, outageMs }: RunOptions) {
  const controller = new AbortController();
  const startedAt = Date.now();
  const watchdog = {
    signal: controller.signal,
    activeFaultCount: 0,
    [Symbol.dispose]() {
      clearInterval(timer);
      controller.abort();
    },
  };
  const timer = setInterval(() => {
    const idleMs = Date.now() - Math.max(startedAt, posts.at(-1)?.receivedAt ?? 0, faults.at(-1)?.endedAt ?? 0);
    const timeoutMs = STALL_TIMEOUT_MS + (watchdog.activeFaultCount > 0 ? outageMs : 0);
    if (idleMs > timeoutMs || posts.length > MAX_POSTS_PER_EVENT * eventCount) controller.abort();
  }, 1000);
  return watchdog;
}

/** Runs the workload and the faults on `database`, and checks the observations. */
export async function runChaos(options: RunOptions, database: Database, context: RunContext) {
  const { outputDirectory, logProgress } = context;
  const startedAt = Date.now();
  const getElapsedSeconds = (time = Date.now()) => Math.round((time - startedAt) / 1000);
  const observations = createObservations(CONCURRENCY_LIMITS);

  await using receiver = await startUnreliableReceiver(options.seed, observations.posts);
  await using cluster = await startCluster({
    database,
    firstAttempt: options.firstAttempt,
    settings: SETTINGS,
    receiverPort: receiver.port,
    onExit(exit) {
      observations.exits.push(exit);
      if (exit.isInjected) return;
      logProgress(`${database}, ${getElapsedSeconds()} s: node ${exit.nodeIndex} exited with code ${exit.exitCode}`);
    },
  });
  const { payhooks } = cluster;
  using output = new DisposableStack();
  output.defer(() => {
    writeFileSync(join(outputDirectory, `${database}.json`), JSON.stringify(observations));
    for (const [nodeIndex, { getOutput }] of payhooks.entries()) {
      writeFileSync(join(outputDirectory, `${database}-${nodeIndex}.log`), getOutput());
    }
  });

  const { operator } = payhooks[0];
  const merchantIds = await Array.fromAsync(CONCURRENCY_LIMITS, async (limit, endpointIndex): Promise<string> => {
    const { id } = await expectSuccess(operator.post('/v1/merchants', { name: `Merchant ${endpointIndex}` }));
    const endpoint = { url: receiver.getEndpointUrl(endpointIndex), max_concurrency: limit };
    await expectSuccess(operator.asMerchant(id).post('/v1/webhook_endpoints', endpoint));
    return id;
  });

  using watchdog = startWatchdog(observations, options);
  const signal = AbortSignal.any([context.signal, watchdog.signal]);
  const { getReceivedEventCount } = receiver;

  async function scheduleFault(fault: Fault): Promise<void> {
    const isDue = () => signal.aborted || getReceivedEventCount() >= fault.startEventCount;
    await waitUntil(`${fault.startEventCount} events at the receiver`, isDue, Number.POSITIVE_INFINITY);
    watchdog.activeFaultCount++;
    const injected = await cluster.injectFault(fault, signal);
    watchdog.activeFaultCount--;
    observations.faults.push(injected);
    const interval = `${getElapsedSeconds(injected.startedAt)} to ${getElapsedSeconds(injected.endedAt)} s`;
    const progress = `${observations.acceptedEvents.length} accepted, ${observations.posts.length} POSTs`;
    logProgress(`${database}, ${interval}: ${fault.action} ${fault.target}, node ${fault.nodeIndex} (${progress})`);
  }

  const plannedFaults = planFaults(options, database);
  await Promise.all([
    publishEvents({ ...options, payhooks, merchantIds, observations, getReceivedEventCount, signal }),
    // After a stall, the remaining faults are abandoned and the checker reports what is stranded.
    ...plannedFaults.map((fault) =>
      scheduleFault(fault).catch((error) => {
        if (!signal.aborted) throw error;
      }),
    ),
  ]);
  observations.deliveries = await readFinalDeliveries(operator, observations, {
    stallSignal: watchdog.signal,
    signal: context.signal,
  });

  const verdict = checkObservations(observations);
  const { faults, acceptedEvents } = observations;
  const isComplete = faults.length === plannedFaults.length && acceptedEvents.length === options.eventCount;
  if (!isComplete && verdict.violations.length === 0) {
    throw new Error(`The ${database} run stalled after ${acceptedEvents.length} events and ${faults.length} faults.`);
  }
  return { database, observations, ...verdict, durationSeconds: getElapsedSeconds() };
}

export type RunResult = Awaited<ReturnType<typeof runChaos>>;
