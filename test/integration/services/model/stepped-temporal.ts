import type { WorkflowEngine } from '../../../../src/domain/workflow-engine.ts';

/** One run of `deliverWebhook`. Nothing happens to it unless the test takes a step. */
export interface WorkflowRun {
  deliveryId: string;
  runId: string;
  externalReplayCount: number;
  isSignalled: boolean;
  /** Set while the run sleeps. Otherwise its activity is scheduled or running. */
  wakeAt?: number;
  /** The activity whose result the run accepts. An activity that has timed out is no longer this one. */
  activity?: object;
}

/** Temporal and `deliverWebhook` as a state machine that a test advances one step at a time. */
export function createSteppedTemporal(clock) {
  const runs = new Map<string, WorkflowRun>();
  const terminationTimes = new Map<string, number>();
  const startedIds = new Set<string>();
  let runCount = 0;

  function signal(deliveryId: string, { isExternal = false } = {}) {
    const run = runs.get(deliveryId);
    if (!run) return false;
    Object.assign(run, { isSignalled: true, wakeAt: undefined });
    if (isExternal) run.externalReplayCount++;
    return true;
  }

  function signalWithStart(deliveryId: string, options?) {
    runs.getOrInsertComputed(deliveryId, () => ({
      deliveryId,
      runId: `run-${++runCount}`,
      externalReplayCount: 0,
      isSignalled: false,
    }));
    startedIds.add(deliveryId);
    terminationTimes.delete(deliveryId);
    signal(deliveryId, options);
  }

  const engine: WorkflowEngine = {
    async start({ deliveryId }) {
      if (startedIds.has(deliveryId)) return 'duplicate';
      signalWithStart(deliveryId);
      return 'eager';
    },
    signal: async (deliveryId) => signal(deliveryId),
    signalWithStart: async ({ deliveryId }) => signalWithStart(deliveryId),
    async getStatus(deliveryId) {
      const terminatedAt = terminationTimes.get(deliveryId);
      if (terminatedAt !== undefined) return { kind: 'terminated', terminatedAt };
      return { kind: runs.has(deliveryId) ? 'running' : 'absent' };
    },
    listTerminatedIds: async () => [...terminationTimes.keys()],
    isPermanentError: () => false,
  };

  return {
    engine,
    runs,
    sendExternalReplay: (deliveryId: string) => signalWithStart(deliveryId, { isExternal: true }),
    listRunnable: () => [...runs.values()].filter((run) => !run.activity && (run.wakeAt ?? 0) <= clock.now()),

    /** Returns the activity's input. */
    startActivity(run: WorkflowRun, activity: object) {
      Object.assign(run, { activity, isSignalled: false, wakeAt: undefined });
      const externalReplays = { runId: run.runId, count: run.externalReplayCount };
      return { time: clock.now(), externalReplays };
    },

    /** An undefined `result` is a failure or a timeout, after which the activity is scheduled again. */
    endActivity(run: WorkflowRun, activity: object, result?) {
      if (run.activity !== activity || runs.get(run.deliveryId) !== run) return;
      run.activity = undefined;
      if (result === undefined || (result && run.isSignalled)) return;
      if (result === null || result.wakeAt === null) runs.delete(run.deliveryId);
      else run.wakeAt = result.wakeAt;
    },

    terminate(deliveryId: string, { byPerson }: { byPerson: boolean }) {
      if (runs.delete(deliveryId) && byPerson) terminationTimes.set(deliveryId, clock.now());
    },
  };
}
