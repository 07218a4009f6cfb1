import { once } from 'node:events';
import http2 from 'node:http2';
import { createCertificate } from './self-signed-certificate.ts';

export const GRPC_STATUS = { DEADLINE_EXCEEDED: 4, PERMISSION_DENIED: 7, UNAUTHENTICATED: 16 };

/**
 * Starts a gRPC proxy that makes a Temporal server behave like a hosted one: it requires TLS, and a client certificate
 * or an API key. If `getErrorStatus` returns a gRPC status for a request's path, the proxy rejects the request with it.
 */
export async function startTemporalGateway(temporalAddress, getErrorStatus = (_path) => undefined) {
  const [serverTls, clientTls] = [createCertificate('temporal.test'), createCertificate('payhook.test')];
  const apiKey = 'the-api-key';
  const upstream = http2.connect(`http://${temporalAddress}`).on('error', () => {});
  const server = http2.createSecureServer({
    ...serverTls,
    ca: clientTls.cert,
    requestCert: true,
    rejectUnauthorized: false,
  });

  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const isAuthenticated = stream.session.socket.authorized || headers.authorization === `Bearer ${apiKey}`;
    const errorStatus = isAuthenticated ? getErrorStatus(headers[':path']) : GRPC_STATUS.UNAUTHENTICATED;
    if (errorStatus) {
      const response = { 'content-type': 'application/grpc', 'grpc-status': errorStatus, 'grpc-message': 'Rejected.' };
      return stream.resume().respond(response, { endStream: true });
    }
    const request = stream.pipe(upstream.request({ ...headers, ':scheme': 'http' })).on('error', () => {});
    const trailers = {};
    request.on('trailers', (received) => Object.assign(trailers, received));
    request.on('response', (response) => {
      if (stream.destroyed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      request.pipe(stream).on('wantTrailers', () => stream.sendTrailers(trailers));
    });
    stream.on('close', () => request.close(http2.constants.NGHTTP2_CANCEL));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const address = `127.0.0.1:${server.address().port}`;
  return {
    address,
    serverTls,
    clientTls,
    /** The settings that connect to the gateway with its API key. */
    env: { TEMPORAL_ADDRESS: address, TEMPORAL_API_KEY: apiKey, TEMPORAL_TLS_SERVER_CA_CERT_PATH: serverTls.certFile },
    [Symbol.dispose]() {
      upstream.destroy();
      server.close();
    },
  };
}
