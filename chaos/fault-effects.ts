// Which anomalies the documented guarantees allow, given the faults. Every exemption of the checker is defined here.
import type { InjectedFault, LoggedAttempt, Observations, Post, ProcessExit } from './observations.ts';
import { isSharedServerFault } from './plan.ts';

/** The longest time, without a fault, from the begin of an attempt to its POST, or from its response to its record. */
const COMMIT_LATENCY_MS = 4000;
/** The longest time that a request or response spends in socket buffers and event loops. */
const TRANSIT_MS = 1000;
/** How long a lease outlasts the timeout of its POST. A shorter stall cannot expire it. */
const LEASE_MARGIN_MS = 10_000;
/** How long after the end of an outage a process may still exit because of it. */
const EXIT_DELAY_MS = 15_000;

type FaultHistory = Pick<Observations, 'faults' | 'exits'>;

export interface FaultEffects {
  /** The attempt began, and took the replays that it satisfies, at or after this time. */
  earliestBeginAt: number;
  /** Its sender may have died, or lost its tunnel, before recording the response. */
  mayBeUnrecorded: boolean;
  /** Its tunnel may have closed, which frees its slot while the receiver is still processing it. */
  mayHaveLostTunnel: boolean;
  /** Its sender may have stalled until the lease expired. A live sender still has to record the response. */
  mayHaveExpiredLease: boolean;
}

function isNodeAffected(fault: InjectedFault, nodeIndex: number): boolean {
  return fault.nodeIndex === nodeIndex || isSharedServerFault(fault);
}

/** Whether the egress proxy crashed between `startAt` and `endAt`. */
function isEgressCrashBetween({ target, startedAt }: InjectedFault, startAt: number, endAt: number): boolean {
  return target === 'egress-proxy' && startedAt >= startAt && startedAt <= endAt;
}

/** Returns what the faults may have done to the attempt that sent `post`. */
export function getFaultEffects(post: Post, { faults, exits }: FaultHistory): FaultEffects {
  const nodeFaults = faults.filter((fault) => isNodeAffected(fault, post.nodeIndex));
  const stalls = nodeFaults.filter(({ action, target }) => action === 'freeze' || target === 'postgres');

  // Each stall within the attempt's interval extends the interval, which may then reach a further stall.
  let earliestBeginAt = post.receivedAt - COMMIT_LATENCY_MS;
  for (const { startedAt, endedAt } of stalls.toSorted((a, b) => b.endedAt - a.endedAt)) {
    if (endedAt < earliestBeginAt || startedAt > post.receivedAt) continue;
    earliestBeginAt = Math.min(earliestBeginAt, startedAt - COMMIT_LATENCY_MS);
  }
  let latestRecordAt = post.respondedAt + COMMIT_LATENCY_MS;
  let stalledMs = 0;
  for (const { startedAt, endedAt } of stalls.toSorted((a, b) => a.startedAt - b.startedAt)) {
    if (endedAt < earliestBeginAt || startedAt > latestRecordAt) continue;
    latestRecordAt = Math.max(latestRecordAt, endedAt + COMMIT_LATENCY_MS);
    stalledMs += endedAt - startedAt;
  }

  const sentAt = post.receivedAt - TRANSIT_MS;
  const hasSenderExited = exits.some(
    ({ nodeIndex, exitedAt }) => nodeIndex === post.nodeIndex && exitedAt >= sentAt && exitedAt <= latestRecordAt,
  );
  const mayHaveLostTunnel = nodeFaults.some((fault) =>
    isEgressCrashBetween(fault, sentAt, post.respondedAt + TRANSIT_MS),
  );
  return {
    earliestBeginAt,
    mayBeUnrecorded: hasSenderExited || mayHaveLostTunnel,
    mayHaveLostTunnel,
    mayHaveExpiredLease: stalledMs >= LEASE_MARGIN_MS,
  };
}

/**
 * Whether the egress proxy crashed during `attempt`. Payhook cannot distinguish a tunnel that closes from a receiver
 * that closes. An attempt that starts during the outage is not exempt.
 */
export function isInterruptedByEgressCrash(attempt: LoggedAttempt, { faults }: FaultHistory): boolean {
  const startAt = Date.parse(attempt.at);
  return faults.some((fault) => isEgressCrashBetween(fault, startAt, startAt + attempt.response_time_ms + 1));
}

/** Whether the run killed the process, or it exited with a non-zero code while Temporal or PostgreSQL was failing. */
export function isExitExpected(exit: ProcessExit, { faults }: FaultHistory): boolean {
  if (exit.isInjected) return true;
  if (!exit.exitCode) return false;
  return faults.some(
    (fault) =>
      (fault.target === 'temporal' || fault.target === 'postgres') &&
      isNodeAffected(fault, exit.nodeIndex) &&
      exit.exitedAt >= fault.startedAt &&
      exit.exitedAt <= fault.endedAt + EXIT_DELAY_MS,
  );
}
