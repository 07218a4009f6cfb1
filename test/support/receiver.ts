import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { waitUntil } from './processes.ts';

export interface ReceivedRequest {
  url: string;
  headers: Record<string, string>;
  rawHeaders: string[];
  body: Buffer;
  at: number;
  response: http.ServerResponse;
}

/** A status code, or a handler that returns one or writes the response. With `'hang'`, the test writes it later. */
export type ResponseSpec = number | 'hang' | ((request: ReceivedRequest) => unknown);

/** Starts a merchant's webhook server on loopback. It responds with 200 until `respond` is called. */
export async function startReceiver({ tls, port = 0 }: { tls?: https.ServerOptions; port?: number } = {}) {
  const requests: ReceivedRequest[] = [];
  let responseSpecs: ResponseSpec[] = [200];

  async function handleRequest(request: http.IncomingMessage, response: http.ServerResponse) {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const { url = '', rawHeaders } = request;
    const received = {
      url,
      headers: request.headers as Record<string, string>,
      rawHeaders,
      body,
      at: Date.now(),
      response,
    };
    requests.push(received);
    const responseSpec = responseSpecs.length > 1 ? responseSpecs.shift() : responseSpecs[0];
    const status = typeof responseSpec === 'function' ? await responseSpec(received) : responseSpec;
    if (typeof status === 'number') response.writeHead(status).end();
  }

  const server = tls ? https.createServer(tls, handleRequest) : http.createServer(handleRequest);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = server.address() as AddressInfo;

  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${address.port}/hooks`,
    port: address.port,
    server,
    requests,
    /** Sets the responses to the next requests, in order. The last one is repeated. */
    respond(...nextSpecs: ResponseSpec[]) {
      responseSpecs = nextSpecs;
    },
    /** Waits for the `count`th request, and returns it. */
    waitForRequest: (count = 1, timeoutMs?: number) =>
      waitUntil(`request ${count}`, () => requests[count - 1], timeoutMs),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;
