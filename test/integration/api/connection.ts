import { once } from 'node:events';
import { connect } from 'node:net';
import { waitUntil } from '../../support/processes.ts';

/** Opens a TCP connection, on which a test can send an incomplete request. */
export async function openConnection(payhook, onTestFinished) {
  const socket = connect(Number(new URL(payhook.url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  let received = '';
  socket.setEncoding('utf8').on('data', (chunk) => {
    received += chunk;
  });
  await once(socket, 'connect');
  return {
    socket,
    sendHead: (path: string, header: string, key = payhook.operatorKey) =>
      socket.write(`POST ${path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${key}\r\n${header}\r\n\r\n`),
    async readResponse() {
      const [, status, body] = await waitUntil('a response', () =>
        /^HTTP\/1.1 (\d+).*?\r\n\r\n(.*?}})/s.exec(received),
      );
      return { status: Number(status), body: JSON.parse(body) };
    },
    waitForClose: () => waitUntil('the connection to close', () => socket.closed),
  };
}
