import { deriveRandom } from './random.ts';

export type Database = 'sqlite' | 'postgres';

export const FIRST_ATTEMPTS = ['workflow', 'direct', 'mixed'] as const;
export type FirstAttempt = (typeof FIRST_ATTEMPTS)[number];

export interface RunOptions {
  firstAttempt: FirstAttempt;
  seed: string;
  eventCount: number;
  /** By default, one round. */
  faultCount?: number;
  /** The duration of the one long Temporal outage. */
  outageMs: number;
}

export interface Fault {
  /** docs/chaos.md describes each combination of `action` and `target`. */
  action: 'kill' | 'freeze' | 'disconnect' | 'drop-responses' | 'pause' | 'reject';
  target: 'payhook' | 'temporal' | 'postgres' | 'egress-proxy';
  /** The Payhook process that is affected. Killing Temporal or PostgreSQL affects all of them. */
  nodeIndex: number;
  /** The fault starts when the receiver has seen this many distinct events. */
  startEventCount: number;
  durationMs: number;
}

type FaultKind = Pick<Fault, 'action' | 'target'>;

/** Each round injects these in random order. */
const FAULT_KINDS: FaultKind[] = [
  { action: 'kill', target: 'payhook' },
  { action: 'kill', target: 'payhook' },
  { action: 'freeze', target: 'payhook' },
  { action: 'kill', target: 'egress-proxy' },
  { action: 'kill', target: 'temporal' },
  { action: 'disconnect', target: 'temporal' },
  { action: 'drop-responses', target: 'temporal' },
  { action: 'reject', target: 'temporal' },
  { action: 'kill', target: 'postgres' },
  { action: 'disconnect', target: 'postgres' },
  { action: 'drop-responses', target: 'postgres' },
  { action: 'pause', target: 'postgres' },
];
/** The duration of a freeze or pause, by round: above the 15 s lease, below all timeouts, above the POST timeout. */
const STALL_DURATIONS_MS = [17_000, 2000, 7000];
const MIN_DURATION_MS = 300;
const MAX_DURATION_MS = 1500;

export function getNodeCount(database: Database): number {
  return database === 'postgres' ? 2 : 1;
}

/** Whether `fault` kills a server that all Payhook processes share. */
export function isSharedServerFault({ action, target }: FaultKind): boolean {
  return action === 'kill' && (target === 'temporal' || target === 'postgres');
}

/** Returns the faults, spread evenly over the events. The same arguments give the same faults. */
export function planFaults({ seed, eventCount, faultCount, outageMs }: RunOptions, database: Database): Fault[] {
  const kinds = FAULT_KINDS.filter(({ target }) => database === 'postgres' || target !== 'postgres');
  const length = faultCount ?? kinds.length;

  const faults = Array.from({ length }, (_, index): Fault => {
    const round = Math.floor(index / kinds.length);
    const getSortKey = (kindIndex: number) => deriveRandom(seed, 'order', round, kindIndex);
    const shuffledIndexes = [...kinds.keys()].sort((a, b) => getSortKey(a) - getSortKey(b));
    const kind = kinds[shuffledIndexes[index % kinds.length]];
    const randomMs = MIN_DURATION_MS + deriveRandom(seed, 'duration', index) * (MAX_DURATION_MS - MIN_DURATION_MS);
    const isStall = kind.action === 'freeze' || kind.action === 'pause';
    const progress = (index + 0.5 + deriveRandom(seed, 'start', index)) / (length + 1);
    return {
      ...kind,
      nodeIndex: Math.floor(deriveRandom(seed, 'node', index) * getNodeCount(database)),
      startEventCount: Math.floor(progress * eventCount),
      durationMs: isStall ? STALL_DURATIONS_MS[round % STALL_DURATIONS_MS.length] : Math.round(randomMs),
    };
  });

  // The long outage is two simultaneous faults: the server is down, and one node's gateway rejects every call.
  const outageFaults = ['kill', 'reject'].flatMap(
    (action) => faults.find((fault) => fault.action === action && fault.target === 'temporal') ?? [],
  );
  for (const fault of outageFaults) {
    fault.startEventCount = outageFaults[0].startEventCount;
    fault.durationMs = outageMs;
  }
  return faults;
}
