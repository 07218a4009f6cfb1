import { Output, type OutputStreams } from './output.ts';

/** The subset of `process` that client commands use. Tests pass a substitute. */
export interface CliProcess extends OutputStreams {
  env: NodeJS.ProcessEnv;
  stdin: NodeJS.ReadStream;
  exitCode?: NodeJS.Process['exitCode'];
  exit(code: number): void;
  on(signal: NodeJS.Signals, listener: () => void): unknown;
}

export interface CliContext {
  process: CliProcess;
  output: Output;
}

export const createContext = (process: CliProcess): CliContext => ({ process, output: new Output(process) });

/** Returns a signal that aborts on SIGINT, SIGTERM, SIGHUP or a write error on stdout or stderr. */
export function createInterruptSignal({ process }: CliContext): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  // Not `once`: under npm, one Ctrl-C delivers two signals, and the second must not interrupt the cleanup.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, abort);
  process.stdout.on('error', abort);
  process.stderr.on('error', abort);
  return controller.signal;
}
