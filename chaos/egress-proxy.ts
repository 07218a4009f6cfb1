import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { findFreePort } from '../test/support/processes.ts';

/** Starts an HTTP CONNECT proxy on loopback, which opens tunnels to `receiverPort` on loopback only. */
export async function startEgressProxy(receiverPort: number) {
  const sockets = new Set<Duplex>();
  const server = createServer((_request, response) => response.writeHead(400).end());
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  server.on('connect', (request, client) => {
    if (request.url !== `127.0.0.1:${receiverPort}`) return void client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    pipeline(client, connect({ host: '127.0.0.1', port: receiverPort, noDelay: true }), client, () => {});
  });
  const port = await findFreePort();

  async function startListening(): Promise<void> {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  }

  /** Closes the port and all tunnels, as a crash of a proxy process would. */
  function stopListening(): void {
    server.close();
    for (const socket of sockets) socket.destroy();
  }

  await startListening();
  return { url: `http://127.0.0.1:${port}`, startListening, stopListening, [Symbol.dispose]: stopListening };
}
