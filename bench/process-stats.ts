import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MS_PER_CLOCK_TICK = 10;
/** A process is idle if it uses at most `IDLE_CPU_MS` of CPU time in `IDLE_WINDOW_MS`. */
const IDLE_CPU_MS = 20;
const IDLE_WINDOW_MS = 250;

/** Returns the CPU time of process `pid` and of its terminated children, in milliseconds. */
export function readCpuTime(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  const [utimeIndex, cstimeIndex] = [11, 14];
  const tickCount = fields.slice(utimeIndex, cstimeIndex + 1).reduce((sum, field) => sum + Number(field), 0);
  return tickCount * MS_PER_CLOCK_TICK;
}

/** Like `readCpuTime`, plus the running children of `pid`. PostgreSQL has one per connection. */
export function readProcessTreeCpuTime(pid: number): number {
  const childPids = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
  return [pid, ...childPids].reduce((sum, memberPid) => sum + readCpuTime(memberPid), 0);
}

/** Returns the largest resident set size of process `pid` since it started, in megabytes. */
export function readPeakMemory(pid: number): number {
  return Number(/VmHWM:\s+(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Waits until process `pid` is idle, so that its background work is not attributed to the next measurement. */
export async function waitForIdle(pid: number): Promise<void> {
  let previousCpuMs: number;
  do {
    previousCpuMs = readCpuTime(pid);
    await sleep(IDLE_WINDOW_MS);
  } while (readCpuTime(pid) - previousCpuMs > IDLE_CPU_MS);
}
