import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { isIP, isIPv6, type Socket } from 'node:net';
import { getBasicAuthHeader } from '../domain/basic-auth.ts';
import { classifyFailure } from '../domain/failure-classification.ts';
import { normalizeHostname } from '../domain/hostname.ts';
import { getErrorCode, InfrastructureError, TransportError } from './errors.ts';
import { connectHappyEyeballs } from './happy-eyeballs.ts';
import { createHealthProbe } from './health-probe.ts';

/** Opens a TCP connection to `port` at one of `addresses`. */
export type TcpConnector = (addresses: string[], port: number, signal: AbortSignal) => Promise<Socket>;

/** Sends a request to the proxy and waits for `eventName`. Destroys the request on failure. */
async function sendProxyRequest(
  proxyUrl: URL,
  options: http.RequestOptions,
  eventName: 'connect' | 'response',
  signal: AbortSignal,
): Promise<http.IncomingMessage> {
  const hostname = normalizeHostname(proxyUrl.hostname);
  const request = (proxyUrl.protocol === 'https:' ? https : http).request({
    ...options,
    hostname,
    port: proxyUrl.port,
    servername: isIP(hostname) ? '' : hostname,
    agent: false,
  });
  request.on('error', () => {}).end();
  try {
    const [response] = await once(request, eventName, { signal });
    return response;
  } catch (error) {
    request.destroy();
    throw error;
  }
}

/** Returns the error type that the proxy reports in Squid's `X-Squid-Error` or in `Proxy-Status` (RFC 9209). */
function getProxyErrorType(headers: http.IncomingHttpHeaders): string | undefined {
  const squidErrorType = /^\w+/.exec(String(headers['x-squid-error'] ?? ''))?.[0];
  return squidErrorType ?? /;\s*error=(\w+)/.exec(String(headers['proxy-status'] ?? ''))?.[1];
}

function createTunnelError(status: number, headers: http.IncomingHttpHeaders): Error {
  const failureClass = classifyFailure({
    source: 'proxyResponse',
    status,
    hasAuthChallenge: 'proxy-authenticate' in headers || 'www-authenticate' in headers,
    errorType: getProxyErrorType(headers),
  });
  if (failureClass === 'infrastructure') {
    const problem =
      status === 401 || status === 407 ? 'rejected the credentials in PAYHOOK_EGRESS_PROXY' : 'is unavailable';
    return new InfrastructureError(`The egress proxy ${problem} (status ${status}).`);
  }
  const message =
    status >= 500
      ? `The egress proxy could not connect to the host (status ${status}). Check the port and the firewall.`
      : `The egress proxy denied the connection (status ${status}). Ask the operator to allow this address and port.`;
  return new TransportError('connection', message);
}

/** Opens a CONNECT tunnel. The target is an IP address, so the proxy cannot resolve a name to an unchecked address. */
async function openTunnel(proxyUrl: URL, address: string, port: number, signal: AbortSignal): Promise<Socket> {
  const target = `${isIPv6(address) ? `[${address}]` : address}:${port}`;
  const authorization = getBasicAuthHeader(proxyUrl);
  const headers = { Host: target, ...(authorization && { 'Proxy-Authorization': authorization }) };
  const response = await sendProxyRequest(proxyUrl, { method: 'CONNECT', path: target, headers }, 'connect', signal);
  const { statusCode: status = 0, socket } = response;
  if (status >= 200 && status < 300) return socket;
  socket.destroy();
  throw createTunnelError(status, response.headers);
}

/** Creates a connector that tunnels every connection through the proxy at `proxyUrl`. */
export function createProxyConnector(proxyUrl: URL): TcpConnector {
  const scheduleProbe = createHealthProbe(async (signal) => {
    // The request has no destination, so the proxy must respond itself, usually with 400. Any status is sufficient.
    const options = { method: 'OPTIONS', path: '*', setHost: false, headers: { 'Max-Forwards': '0' } };
    const response = await sendProxyRequest(proxyUrl, options, 'response', signal);
    response.destroy();
  });

  return async (addresses, port, signal) => {
    using probe = scheduleProbe();
    try {
      return await connectHappyEyeballs(
        addresses,
        (address, attemptSignal) => openTunnel(proxyUrl, address, port, attemptSignal),
        signal,
      );
    } catch (aggregateError) {
      // The receiver is at fault only if the proxy reported that for each of its addresses.
      const { errors } = aggregateError as AggregateError;
      const error = errors.find((candidate) => !(candidate instanceof TransportError)) ?? errors[0];
      if (error instanceof TransportError || error instanceof InfrastructureError) throw error;

      const code = signal.aborted ? 'ABORT_ERR' : getErrorCode(error);
      // A proxy that has just exited resets its connections, and would still have passed the earlier probe.
      using currentProbe = scheduleProbe();
      const isProxyResponsive = await (signal.aborted ? probe : currentProbe).isResponsive();
      if (classifyFailure({ source: 'proxySocket', code, isProxyResponsive }) === 'infrastructure') {
        throw new InfrastructureError(`The egress proxy cannot be reached (${signal.aborted ? 'ETIMEDOUT' : code}).`);
      }
      if (signal.aborted) throw error;
      throw new TransportError(
        'connection',
        'The egress proxy closed the connection. Ask the operator whether it allows this address and port.',
      );
    }
  };
}
