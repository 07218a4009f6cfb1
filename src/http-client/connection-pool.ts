import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Connection, type WebhookRequest, type WebhookResponse } from './connection.ts';
import type { Connector } from './connector.ts';

export interface ConnectionPool {
  sendRequest(request: WebhookRequest, signal: AbortSignal): Promise<WebhookResponse>;
  /** Closes all connections, including those with a request in flight. */
  close(): void;
}

const KEEP_ALIVE_SUSPENSION_MS = 10 * 60_000;

const getPoolKey = ({ url, tls }: WebhookRequest): string => (tls ? `${url.origin} ${tls.id}` : url.origin);

/**
 * Creates a keep-alive pool of the connections that `connect` opens. A connection serves one origin and one TLS
 * identity, and no TLS session is resumed.
 *
 * undici's `Agent` is not used: it passes no abort signal to its connector, and does not report whether a failed
 * request used a reused connection.
 */
export function createConnectionPool(connect: Connector, flushTimeoutMs: number): ConnectionPool {
  const idleConnectionsByKey = new Map<string, Connection[]>();
  const openSockets = new Set<Socket>();
  /**
   * Origins that have sent an unsolicited response. The next one could arrive after a request has been written, and
   * would be indistinguishable from that request's response, so their connections are not reused.
   */
  const keysWithoutKeepAlive = new LRUCache<string, true>({ max: 1000, ttl: KEEP_ALIVE_SUSPENSION_MS });
  let isClosed = false;

  function removeIdleConnection(key: string, connection: Connection): void {
    const remainingConnections = idleConnectionsByKey.get(key)?.filter((other) => other !== connection) ?? [];
    if (remainingConnections.length > 0) idleConnectionsByKey.set(key, remainingConnections);
    else idleConnectionsByKey.delete(key);
  }

  async function openConnection(request: WebhookRequest, signal: AbortSignal): Promise<Connection> {
    const { url, tls } = request;
    const key = getPoolKey(request);
    const socket = await connect(url, signal, tls);
    const onUnsolicitedData = (): void => {
      keysWithoutKeepAlive.set(key, true);
      for (const idleConnection of idleConnectionsByKey.get(key)?.splice(0) ?? []) idleConnection.close();
    };
    const connection = new Connection(url.origin, socket, { flushTimeoutMs, onUnsolicitedData });
    openSockets.add(socket);
    socket.once('close', () => {
      openSockets.delete(socket);
      removeIdleConnection(key, connection);
    });
    if (isClosed) connection.close();
    return connection;
  }

  async function releaseConnection(key: string, connection: Connection): Promise<void> {
    if ((await connection.checkReusable()) && !keysWithoutKeepAlive.has(key)) {
      idleConnectionsByKey.getOrInsert(key, []).push(connection);
    } else {
      connection.close();
    }
  }

  async function sendOnConnection(
    connection: Connection,
    request: WebhookRequest,
    signal: AbortSignal,
  ): Promise<WebhookResponse> {
    try {
      const response = await connection.sendRequest(request, signal);
      const bodyPrefix = response.bodyPrefix.finally(() => releaseConnection(getPoolKey(request), connection));
      return { ...response, bodyPrefix };
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  async function sendRequest(request: WebhookRequest, signal: AbortSignal): Promise<WebhookResponse> {
    const idleConnection = idleConnectionsByKey.get(getPoolKey(request))?.pop();
    if (idleConnection) {
      try {
        return await sendOnConnection(idleConnection, request, signal);
      } catch (error) {
        // A server may close an idle connection just as it is reused, which is no failure of the receiver.
        if (signal.aborted || isClosed || !idleConnection.isStale(error)) throw error;
      }
    }
    return sendOnConnection(await openConnection(request, signal), request, signal);
  }

  function close(): void {
    isClosed = true;
    for (const socket of openSockets) socket.destroy(new Error('The connection pool is closed.'));
  }

  return { sendRequest, close };
}
