import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';

/** Starts `server` on loopback. `close` also destroys its connections. */
export async function listenOnLoopback(server: Server, port = 0) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    sockets,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
