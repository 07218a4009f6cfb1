import { once } from 'node:events';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';

const GRPC_PERMISSION_DENIED = 7;

/** Starts a gRPC server on loopback that responds PERMISSION_DENIED to every call, like a misconfigured ingress. */
export async function startRejectingGateway() {
  const server = createServer().on('stream', (stream: ServerHttp2Stream) => {
    const headers = {
      'content-type': 'application/grpc',
      'grpc-status': GRPC_PERMISSION_DENIED,
      'grpc-message': 'Request unauthorized.',
    };
    stream.on('error', () => {}).resume();
    stream.respond(headers, { endStream: true });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, [Symbol.dispose]: () => void server.close() };
}
