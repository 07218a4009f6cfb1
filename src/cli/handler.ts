// A handler is the merchant's webhook receiver, to which `listen` and `trigger --to` POST from this machine.
import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { LIMITS } from '../domain/limits.ts';
import { sendHttpRequest } from './http.ts';
import type { Output } from './output.ts';

const HANDLER_TIMEOUT_MS = 30_000;

/** The response headers that would affect what the server does or records. */
const RELAYED_HEADERS = ['retry-after', 'location'];

/** `--json` prints this object as `answer`. */
export type HandlerResult =
  | { status: number; time_ms: number; body: string; headers: Record<string, string> }
  | { status: null; time_ms: number; error: string };

/** Returns an id for a request that no server has made. */
export const generateLocalId = (prefix: string): string => `${prefix}_${randomBytes(13).toString('hex')}`;

export const formatUrlWithoutCredentials = (url: URL): string => url.origin + url.pathname + url.search;

export const isSuccessResult = ({ status }: HandlerResult): boolean => status !== null && status >= 200 && status < 300;

/** POSTs as the server does: header names keep their letter case, and redirects are not followed. */
export async function postToHandler(
  url: URL,
  headers: Record<string, string>,
  body: Buffer,
  interruptSignal?: AbortSignal,
): Promise<HandlerResult> {
  const startMs = performance.now();
  const getElapsedMs = (): number => Math.round(performance.now() - startMs);
  const timeoutSignal = AbortSignal.timeout(HANDLER_TIMEOUT_MS);
  const signal = interruptSignal ? AbortSignal.any([timeoutSignal, interruptSignal]) : timeoutSignal;
  try {
    const response = await sendHttpRequest(url, { method: 'POST', headers, agent: false, signal }, body);
    const relayedHeaders = Object.entries(response.headers).filter(([name]) => RELAYED_HEADERS.includes(name));
    return {
      status: response.statusCode ?? 0,
      time_ms: getElapsedMs(),
      body: await readBodyPrefix(response),
      headers: Object.fromEntries(relayedHeaders.map(([name, value]) => [name, String(value)])),
    };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const description = code === 'ECONNREFUSED' ? 'connection refused' : message || String(code);
    const timeoutMessage = `timed out after ${HANDLER_TIMEOUT_MS} ms`;
    return { status: null, time_ms: getElapsedMs(), error: timeoutSignal.aborted ? timeoutMessage : description };
  }
}

/** Reads up to `LIMITS.responseBodyBytes` characters. If the connection fails, returns those that have arrived. */
function readBodyPrefix(response: IncomingMessage): Promise<string> {
  let text = '';
  response.setEncoding('utf8').on('data', (chunk: string) => {
    text = (text + chunk).slice(0, LIMITS.responseBodyBytes);
    if (text.length === LIMITS.responseBodyBytes) response.destroy();
  });
  return new Promise((resolve) => response.on('close', () => resolve(text)));
}

export function printHandlerResult(
  output: Output,
  url: URL,
  result: HandlerResult,
  { prefix = '', includeSuccessBody = false },
): void {
  const displayUrl = formatUrlWithoutCredentials(url);
  if (result.status === null) {
    output.printLine(`${prefix}No response from ${displayUrl}: ${result.error}`, 'red');
    return;
  }
  const isSuccess = isSuccessResult(result);
  output.printLine(`${prefix}${result.status} from ${displayUrl} in ${result.time_ms} ms`, isSuccess ? 'green' : 'red');
  const { location } = result.headers;
  if (!isSuccess && location) output.printIndented(`Redirects are not followed. Location: ${location}`);
  if (result.body.trim() && (includeSuccessBody || !isSuccess)) output.printExcerpt(result.body);
}
