import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { normalizeHostname } from '../domain/hostname.ts';
import type { AddressGuard } from './address-guard.ts';
import { createTlsError, getErrorCode, TransportError } from './errors.ts';
import { connectHappyEyeballs } from './happy-eyeballs.ts';
import { createProxyConnector, type TcpConnector } from './proxy.ts';
import type { HostResolver } from './resolver.ts';
import { createSecureContextCache, type TlsIdentity } from './secure-contexts.ts';

interface ConnectorOptions {
  resolver: HostResolver;
  isAddressAllowed: AddressGuard;
  egressProxy?: URL;
}

/** Opens a connection to the origin of `url`, including the TLS handshake. Aborting `signal` cancels any stage. */
export type Connector = (url: URL, signal: AbortSignal, identity?: TlsIdentity) => Promise<net.Socket>;

/** Waits for `eventName` on `socket`. Destroys the socket if it fails or `signal` aborts. */
async function waitForSocketEvent(socket: net.Socket, eventName: string, signal: AbortSignal): Promise<net.Socket> {
  try {
    await once(socket, eventName, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

const connectDirectly: TcpConnector = (addresses, port, signal) =>
  connectHappyEyeballs(
    addresses,
    (host, attemptSignal) => waitForSocketEvent(net.connect({ host, port }), 'connect', attemptSignal),
    signal,
  ).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));

/** Creates the only path to a receiver. It connects to exactly the addresses that the guard allowed, also via a proxy. */
export function createConnector({ resolver, isAddressAllowed, egressProxy }: ConnectorOptions): Connector {
  const connectTcp = egressProxy ? createProxyConnector(egressProxy) : connectDirectly;
  const getSecureContext = createSecureContextCache();

  return async (url, signal, identity) => {
    const addresses = (await resolver.resolveHost(url.hostname, signal)).filter(isAddressAllowed);
    if (addresses.length === 0) {
      throw new TransportError('blocked_address', 'The host has no public address. Point its DNS records to one.');
    }

    const isHttps = url.protocol === 'https:';
    const socket = await connectTcp(addresses, Number(url.port) || (isHttps ? 443 : 80), signal);
    socket.setNoDelay(true);
    if (!isHttps) return socket;

    const secureContext = getSecureContext(identity);
    const host = normalizeHostname(url.hostname);
    const servername = net.isIP(host) ? undefined : host;
    const tlsSocket = tls.connect({ socket, host, servername, secureContext, ALPNProtocols: ['http/1.1'] });
    return waitForSocketEvent(tlsSocket, 'secureConnect', signal).catch((error) => {
      throw signal.aborted ? error : createTlsError(getErrorCode(error));
    });
  };
}
