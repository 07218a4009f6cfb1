import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { findFreePort } from './processes.ts';

type ProxyState = 'forwarding' | 'paused' | 'dropping-connections' | 'dropping-responses';

/**
 * Starts a TCP proxy to `targetPort` on loopback that injects network faults. `onUpstreamSocket` is called with each
 * connection to the target, so that the caller can observe the responses.
 */
export async function startFaultProxy(targetPort: number, onUpstreamSocket?: (socket: Socket) => void) {
  const sockets = new Set<Socket>();
  let state: ProxyState = 'forwarding';
  let responseDelayMs = 0;
  let upstreamPort = targetPort;

  /** Timers of equal duration fire in order, so `responseDelayMs` does not reorder a connection's chunks. */
  function forwardResponse(writeToClient: () => void) {
    if (state === 'dropping-responses') return;
    if (responseDelayMs > 0) setTimeout(writeToClient, responseDelayMs);
    else writeToClient();
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'dropping-connections') return void client.resetAndDestroy();
    const upstream = connect({ port: upstreamPort, host: '127.0.0.1', noDelay: true });
    onUpstreamSocket?.(upstream);
    client.on('data', (chunk) => upstream.write(chunk));
    client.on('close', () => upstream.destroySoon());
    upstream.on('data', (chunk) => forwardResponse(() => client.write(chunk)));
    upstream.on('close', () => forwardResponse(() => client.end()));
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
      if (state === 'paused') socket.pause();
    }
  });
  const port = await findFreePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');

  function destroySockets(nextState: ProxyState, nextUpstreamPort = targetPort) {
    state = nextState;
    upstreamPort = nextUpstreamPort;
    for (const socket of sockets) socket.destroy();
  }

  function close() {
    destroySockets('dropping-connections');
    server.close();
  }

  return {
    port,
    /** Closes the open connections and resets new ones, until `restoreConnections`. */
    dropConnections: () => destroySockets('dropping-connections'),
    /** Forwards requests and discards their responses, until `restoreConnections`. */
    dropResponses() {
      state = 'dropping-responses';
    },
    /** Closes the open connections and forwards new ones to `otherPort`, until `restoreConnections`. */
    redirectConnections: (otherPort: number) => destroySockets('forwarding', otherPort),
    /** Closes the open connections, whose streams may be incomplete, and forwards new ones to `targetPort`. */
    restoreConnections: () => destroySockets('forwarding'),
    /** Accepts connections but forwards no data in either direction, until `resumeTraffic`. */
    pauseTraffic() {
      state = 'paused';
      for (const socket of sockets) socket.pause();
    },
    /** Forwards the data that was sent during the pause, as TCP does after a network partition. */
    resumeTraffic() {
      state = 'forwarding';
      for (const socket of sockets) socket.resume();
    },
    /** Adds `delayMs` to each round trip. Lowering it while responses are in flight can reorder them. */
    setResponseDelay(delayMs: number) {
      responseDelayMs = delayMs;
    },
    close,
    [Symbol.dispose]: close,
  };
}

export type FaultProxy = Awaited<ReturnType<typeof startFaultProxy>>;
