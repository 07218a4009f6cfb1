import { rejectOnAbort, startDeadline } from './deadline.ts';

const PROBE_DELAY_MS = 500;
const PROBE_TIMEOUT_MS = 1000;

export interface ScheduledProbe extends Disposable {
  /** Returns the probe's result. Starts the probe if it has not started yet. */
  isResponsive(): Promise<boolean>;
}

/**
 * Creates a probe of a service that all requests depend on: the DNS resolver or the egress proxy. Its result
 * distinguishes an outage of that service from a failure of one destination. `sendProbe` resolves if the service responds.
 *
 * Call the returned function when an operation starts. The probe is sent if the operation is still pending after
 * `PROBE_DELAY_MS`, because one sent only after a timeout would miss an outage that ended just before it.
 */
export function createHealthProbe(sendProbe: (signal: AbortSignal) => Promise<unknown>): () => ScheduledProbe {
  /** Shared by concurrent operations. */
  let inFlightProbe: Promise<boolean> | undefined;

  async function runProbe(): Promise<boolean> {
    const controller = new AbortController();
    const cancelDeadline = startDeadline(PROBE_TIMEOUT_MS, () => controller.abort());
    const isResponsive = await rejectOnAbort(sendProbe(controller.signal), controller.signal).then(
      () => true,
      () => false,
    );
    cancelDeadline();
    inFlightProbe = undefined;
    return isResponsive;
  }

  return function scheduleProbe() {
    let result: Promise<boolean> | undefined;
    function isResponsive(): Promise<boolean> {
      if (!result) {
        inFlightProbe ??= runProbe();
        result = inFlightProbe;
      }
      return result;
    }
    const timer = setTimeout(isResponsive, PROBE_DELAY_MS);
    return { isResponsive, [Symbol.dispose]: () => clearTimeout(timer) };
  };
}
