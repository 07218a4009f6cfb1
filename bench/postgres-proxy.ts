import type { Socket } from 'node:net';
import { startFaultProxy } from '../test/support/fault-proxy.ts';

/** A backend message starts with a type byte and an int32 length, which counts itself but not the type byte. */
const HEADER_LENGTH = 5;
/** The server ends each statement with CommandComplete or ErrorResponse, also in a multi-statement query. */
const STATEMENT_END_TYPES = new Set(Buffer.from('CE'));

/** Starts a proxy to `databaseUrl` that can add latency, and counts the statements that the server executes. */
export async function startPostgresProxy(databaseUrl: string) {
  let statementCount = 0;

  function countStatements(socket: Socket): void {
    let unparsed = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => {
      unparsed = Buffer.concat([unparsed, chunk]);
      while (unparsed.length >= HEADER_LENGTH) {
        const messageLength = 1 + unparsed.readInt32BE(1);
        if (unparsed.length < messageLength) break;
        if (STATEMENT_END_TYPES.has(unparsed[0])) statementCount++;
        unparsed = unparsed.subarray(messageLength);
      }
    });
  }

  const url = new URL(databaseUrl);
  const proxy = await startFaultProxy(Number(url.port), countStatements);
  url.port = String(proxy.port);
  // The response to an SSLRequest is a single byte, which `countStatements` would misparse.
  url.searchParams.set('sslmode', 'disable');
  return { ...proxy, url: url.href, getStatementCount: () => statementCount };
}

export type PostgresProxy = Awaited<ReturnType<typeof startPostgresProxy>>;
