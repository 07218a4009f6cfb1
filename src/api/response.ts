import type { ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Route } from '../contract/route.ts';
import { LIMITS } from '../domain/limits.ts';

const DOWNLOAD_IDLE_TIMEOUT_MS = 60_000;
const MAX_FLUSH_WAIT_MS = 1000;

/** An undefined `body` sends none. */
export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.statusCode = status;
  response.setHeader('Cache-Control', 'no-store').setHeader('X-Content-Type-Options', 'nosniff');
  if (body !== undefined) response.setHeader('Content-Type', 'application/json; charset=utf-8');
  response.end(JSON.stringify(body));
  // Closes the connection of a client that has stopped reading, which frees the buffered response.
  if (response.writableLength > 0) response.setTimeout(LIMITS.requestSeconds * 1000);
}

/**
 * Streams `chunks` at the client's pace. An error after the first chunk destroys the response, so that a part of the
 * file is never taken for the whole.
 */
export async function sendDownload(
  response: ServerResponse,
  { contentType, fileName }: NonNullable<Route['download']>,
  chunks: AsyncIterable<string>,
): Promise<void> {
  response.setTimeout(DOWNLOAD_IDLE_TIMEOUT_MS);
  for await (const chunk of chunks) {
    if (response.destroyed) return;
    if (!response.headersSent) {
      response.writeHead(200, {
        'Cache-Control': 'no-store',
        'X-Content-Type-Options': 'nosniff',
        'Content-Type': `${contentType}; charset=utf-8`,
        'Content-Disposition': `attachment; filename="${fileName}"`,
      });
    }
    const { promise, resolve } = Promise.withResolvers<unknown>();
    response.once('close', resolve).write(chunk, resolve);
    await promise;
    response.off('close', resolve);
    // On SQLite, neither a query nor a write to a fast client lets other requests run.
    await yieldToEventLoop();
  }
  response.end();
}

/** Resolves when `response` is no longer buffered in the process, or after `MAX_FLUSH_WAIT_MS`. */
export async function waitForFlush(response: ServerResponse): Promise<void> {
  if (response.writableLength === 0) return;
  await finished(response, { signal: AbortSignal.timeout(MAX_FLUSH_WAIT_MS) }).catch(() => {});
}
