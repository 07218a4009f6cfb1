import { randomUUID } from 'node:crypto';
import type { WorkflowEngine } from '../../src/domain/workflow-engine.ts';

const ACTIVITY_RETRY_MS = 100;

interface WorkflowRun {
  isSignalled: boolean;
  externalReplayCount: number;
  interruptTimer?: () => void;
  completion?: Promise<void>;
}

/**
 * An in-memory replacement for Temporal and `deliverWebhook`, for tests whose subject is neither. It follows Temporal's
 * documented rules: one running workflow per id, REJECT_DUPLICATE on a first start, signal-with-start, and unlimited
 * activity retries. Its timers follow `clock`. The workflow and e2e tiers cover the real ones.
 */
export function createWorkflowSimulator(attemptDelivery, clock) {
  const startedIds = new Set<string>();
  const runs = new Map<string, WorkflowRun>();
  let isStopped = false;
  const interruptTimers = () => runs.forEach((run) => void run.interruptTimer?.());
  clock.on('advanced', interruptTimers);

  async function sleepUntil(run, time: number, { ignoresSignals = false } = {}) {
    while (!isStopped && (ignoresSignals || !run.isSignalled) && clock.now() < time) {
      const { promise, resolve } = Promise.withResolvers<void>();
      run.interruptTimer = resolve;
      using _timer = setTimeout(resolve, time - clock.now());
      await promise;
    }
  }

  async function runWorkflow(deliveryId: string, run) {
    const runId = randomUUID();
    while (!isStopped) {
      run.isSignalled = false;
      const externalReplays = { runId, count: run.externalReplayCount };
      try {
        const result = await attemptDelivery(deliveryId, { time: clock.now(), externalReplays });
        if (!result || (result.wakeAt === null && !run.isSignalled)) break;
        await sleepUntil(run, result.wakeAt);
      } catch {
        await sleepUntil(run, clock.now() + ACTIVITY_RETRY_MS, { ignoresSignals: true });
      }
    }
    runs.delete(deliveryId);
  }

  function signalWorkflow(deliveryId: string, externalReplayCount = 0) {
    const run = runs.get(deliveryId);
    if (!run) return false;
    run.isSignalled = true;
    run.externalReplayCount += externalReplayCount;
    run.interruptTimer?.();
    return true;
  }

  function signalWithStart(deliveryId: string, externalReplayCount = 0) {
    if (signalWorkflow(deliveryId, externalReplayCount)) return;
    const run: WorkflowRun = { isSignalled: false, externalReplayCount };
    startedIds.add(deliveryId);
    runs.set(deliveryId, run);
    run.completion = runWorkflow(deliveryId, run);
  }

  const engine: WorkflowEngine = {
    async start({ deliveryId }) {
      if (startedIds.has(deliveryId)) return 'duplicate';
      signalWithStart(deliveryId);
      return 'eager';
    },
    signal: async (deliveryId) => signalWorkflow(deliveryId),
    signalWithStart: async ({ deliveryId }) => signalWithStart(deliveryId),
    getStatus: async (deliveryId) => ({ kind: runs.has(deliveryId) ? 'running' : 'absent' }),
    listTerminatedIds: async () => [],
    isPermanentError: () => false,
  };

  return {
    engine,
    /** The ids of all deliveries that have ever had a workflow. */
    startedIds,
    isRunning: (deliveryId: string) => runs.has(deliveryId),
    /** Equivalent to `temporal workflow signal-with-start --signal-name replay`. */
    sendExternalReplay: (deliveryId: string) => signalWithStart(deliveryId, 1),
    /** Resolves once the attempts in flight have finished. */
    stop() {
      isStopped = true;
      interruptTimers();
      return Promise.all(runs.values().map((run) => run.completion));
    },
  };
}
