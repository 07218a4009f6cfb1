import { setTimeout as sleep } from 'node:timers/promises';
import { type Env, startPayhook } from '../test/support/payhook.ts';
import { waitUntil } from '../test/support/processes.ts';
import type { ProcessExit } from './observations.ts';

const POLL_INTERVAL_MS = 20;
/** Limits the CPU that a process uses while it keeps exiting. */
const RESTART_DELAY_MS = 1000;

/** Starts Payhook and restarts it after each exit, which it reports to `onExit`. */
export async function startSupervisedPayhook(env: Env, onExit: (exit: Omit<ProcessExit, 'nodeIndex'>) => void) {
  const payhook = await startPayhook(env);
  let isListening = true;
  let isDisposed = false;
  let killedPid: number | undefined;

  async function superviseProcess(): Promise<void> {
    for (; !isDisposed; await sleep(POLL_INTERVAL_MS)) {
      if (payhook.isRunning()) continue;
      isListening = false;
      const isInjected = payhook.pid() === killedPid;
      onExit({ exitedAt: Date.now(), exitCode: await payhook.stop(), isInjected });
      if (!isInjected) await sleep(RESTART_DELAY_MS);
      if (isDisposed) return;
      // A failed start is another exit, which the next iteration reports.
      await payhook.start({}, 'listening').catch(() => {});
      isListening = payhook.isRunning();
    }
  }
  const supervision = superviseProcess();

  /** Waits until a process listens, and returns its pid. */
  async function waitForProcess(signal: AbortSignal): Promise<number> {
    const isAvailable = () => signal.aborted || (isListening && payhook.isRunning());
    await waitUntil('Payhook to listen', isAvailable, Number.POSITIVE_INFINITY);
    signal.throwIfAborted();
    return payhook.pid() as number;
  }

  return {
    url: payhook.url,
    operator: payhook.operator,
    operatorKey: payhook.operatorKey,
    getOutput: payhook.output,
    waitForProcess,
    async killProcess() {
      killedPid = payhook.pid();
      await payhook.stop('SIGKILL');
    },
    async [Symbol.asyncDispose]() {
      isDisposed = true;
      await payhook.stop('SIGKILL');
      await supervision;
    },
  };
}

export type SupervisedPayhook = Awaited<ReturnType<typeof startSupervisedPayhook>>;
