import { setTimeout as sleep } from 'node:timers/promises';
import { type FaultProxy, startFaultProxy } from '../test/support/fault-proxy.ts';
import { createIsolatedEnv, type Env } from '../test/support/payhook.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { createTempDirectory } from '../test/support/processes.ts';
import { startTemporal } from '../test/support/temporal.ts';
import { startEgressProxy } from './egress-proxy.ts';
import type { InjectedFault, ProcessExit } from './observations.ts';
import { type Database, type Fault, type FirstAttempt, getNodeCount, isSharedServerFault } from './plan.ts';
import { startRejectingGateway } from './rejecting-gateway.ts';
import { startSupervisedPayhook } from './supervisor.ts';

interface ClusterOptions {
  database: Database;
  firstAttempt: FirstAttempt;
  settings: Env;
  receiverPort: number;
  onExit(exit: ProcessExit): void;
}

/** Starts Payhook and its servers. Each Payhook process reaches each server through its own proxy. */
export async function startCluster({ database, firstAttempt, settings, receiverPort, onExit }: ClusterOptions) {
  await using setupResources = new AsyncDisposableStack();
  const postgres = database === 'postgres' ? await startPostgres() : undefined;
  setupResources.defer(() => postgres?.remove());
  let temporal = await startTemporal();
  setupResources.defer(() => temporal.stop());
  const rejectingGateway = setupResources.use(await startRejectingGateway());
  const sharedEnv = { ...createIsolatedEnv(), ...settings };

  const nodes = await Array.fromAsync({ length: getNodeCount(database) }, async (_, nodeIndex) => {
    const temporalProxy = setupResources.use(await startFaultProxy(temporal.port));
    const postgresProxy = setupResources.use(postgres && (await startFaultProxy(postgres.port)));
    const egressProxy = setupResources.use(await startEgressProxy(receiverPort));
    const env = {
      ...sharedEnv,
      PAYHOOK_DATA_DIR: createTempDirectory('data'),
      PAYHOOK_FIRST_ATTEMPT: firstAttempt === 'mixed' ? (nodeIndex % 2 === 0 ? 'direct' : 'workflow') : firstAttempt,
      PAYHOOK_USER_AGENT: String(nodeIndex),
      PAYHOOK_EGRESS_PROXY: egressProxy.url,
      PAYHOOK_DATABASE_URL: postgres?.url.replace(`:${postgres.port}/`, `:${postgresProxy?.port}/`),
      TEMPORAL_ADDRESS: `127.0.0.1:${temporalProxy.port}`,
    };
    const payhook = setupResources.use(await startSupervisedPayhook(env, (exit) => onExit({ ...exit, nodeIndex })));
    return { payhook, temporalProxy, postgresProxy, egressProxy };
  });

  /** Starts `fault` and returns the function that ends it. */
  async function beginFault({ action, target, nodeIndex }: Fault, signal: AbortSignal): Promise<() => unknown> {
    const { payhook, temporalProxy, postgresProxy, egressProxy } = nodes[nodeIndex];
    const proxy = (target === 'postgres' ? postgresProxy : temporalProxy) as FaultProxy;
    switch (action === 'kill' ? target : action) {
      case 'payhook':
        await payhook.killProcess();
        return () => payhook.waitForProcess(signal);
      case 'temporal':
        process.kill(temporal.pid, 'SIGKILL');
        await temporal.exited;
        return async () => {
          temporal = await startTemporal(temporal);
        };
      case 'postgres':
        await postgres?.end('SIGKILL');
        return () => postgres?.start();
      case 'egress-proxy':
        egressProxy.stopListening();
        return egressProxy.startListening;
      case 'freeze': {
        const pid = await payhook.waitForProcess(signal);
        process.kill(pid, 'SIGSTOP');
        return () => process.kill(pid, 'SIGCONT');
      }
      case 'disconnect':
        proxy.dropConnections();
        return proxy.restoreConnections;
      case 'drop-responses':
        proxy.dropResponses();
        return proxy.restoreConnections;
      case 'reject':
        proxy.redirectConnections(rejectingGateway.port);
        return proxy.restoreConnections;
      case 'pause':
        proxy.pauseTraffic();
        return proxy.resumeTraffic;
    }
  }

  async function runFault(fault: Fault, signal: AbortSignal): Promise<InjectedFault> {
    const { action, target, nodeIndex, durationMs } = fault;
    if (target === 'payhook') await nodes[nodeIndex].payhook.waitForProcess(signal);
    signal.throwIfAborted();
    const startedAt = Date.now();
    const endFault = await beginFault(fault, signal);
    await sleep(durationMs, undefined, { signal });
    await endFault();
    return { action, target, nodeIndex, startedAt, endedAt: Date.now() };
  }

  const lastFaultByComponent = new Map<string, Promise<InjectedFault>>();
  // A fault that is in progress must not restart a server after it has been stopped.
  setupResources.defer(async () => void (await Promise.allSettled(lastFaultByComponent.values())));
  const resources = setupResources.move();

  return {
    payhooks: nodes.map(({ payhook }) => payhook),

    /** Resolves when `fault` has ended. Faults overlap, unless they affect the same process or proxy. */
    injectFault(fault: Fault, signal: AbortSignal): Promise<InjectedFault> {
      const component = isSharedServerFault(fault) ? fault.target : `${fault.target} ${fault.nodeIndex}`;
      const result = Promise.resolve(lastFaultByComponent.get(component)).then(() => runFault(fault, signal));
      lastFaultByComponent.set(component, result);
      return result;
    },

    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
