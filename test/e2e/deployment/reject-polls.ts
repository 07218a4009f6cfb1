// Preloaded into a Payhook process. On SIGUSR2, the worker's activity poll rejects, as it does in the SDK once
// Temporal has rejected polls for 60 s. That period is a constant of the SDK's native core.
import { once } from 'node:events';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const { TransportError, Worker } = await import('@temporalio/worker');
  const { run } = Worker.prototype;
  Worker.prototype.run = function () {
    const rejection = once(process, 'SIGUSR2').then(() => Promise.reject(new TransportError('Rejected.')));
    const { pollActivityTask } = this.nativeWorker;
    this.nativeWorker.pollActivityTask = () => Promise.race([pollActivityTask(), rejection]);
    return run.call(this);
  };
}
