import type { ErrorBody } from '../contract/fields.ts';
import { PayhookError } from './errors.ts';
import { tryParseJson } from './json.ts';
import type { HttpRequest } from './request.ts';
import type { ClientOptions, Fetch } from './types.ts';

export const DEFAULT_TIMEOUT_MS = 30_000;

type FetchResponse = Awaited<ReturnType<Fetch>>;

/** Sends `request` once. Returns the parsed body of a 2xx response, and throws a `PayhookError` otherwise. */
export const sendRequest = (request: HttpRequest, options: ClientOptions): Promise<unknown> =>
  fetchResponse(request, options, (response) => readJson(request, response));

/** As `sendRequest`, but returns the body as it arrives. The timeout ends with the response headers. */
export const openDownload = (request: HttpRequest, options: ClientOptions): Promise<AsyncIterable<Uint8Array>> =>
  fetchResponse(request, options, async (response) => {
    if (response.status === 200 && response.body && response.headers?.get('Content-Disposition'))
      return iterateBody(response.body);
    await readJson(request, response);
    throw createUnexpectedResponseError(request, response.status);
  });

/** Not every browser's `ReadableStream` is async iterable. */
async function* iterateBody(body: NonNullable<FetchResponse['body']>): AsyncGenerator<Uint8Array> {
  if (!('getReader' in body)) return yield* body;
  const reader = body.getReader();
  try {
    for (let result = await reader.read(); !result.done; result = await reader.read()) yield result.value;
  } finally {
    await reader.cancel().catch(() => {});
  }
}

async function readJson(request: HttpRequest, response: FetchResponse): Promise<unknown> {
  const { status, headers } = response;
  const body = tryParseJson(await response.text()) as Partial<ErrorBody> | undefined;
  if (status === 204) return undefined;
  if (body && status >= 200 && status < 300) return body;
  const retryAfterMs = parseRetryAfter(headers?.get('Retry-After') ?? '');
  if (body?.error?.code) throw new PayhookError(status, body.error, { retryAfterMs });
  throw createUnexpectedResponseError(request, status, retryAfterMs);
}

function createUnexpectedResponseError({ url }: HttpRequest, status: number, retryAfterMs?: number): PayhookError {
  const message = `${new URL(url).origin} returned ${status} with a body that is not a Payhook API response.`;
  return new PayhookError(status, { code: 'unexpected_answer', message, param: null }, { retryAfterMs });
}

async function fetchResponse<Result>(
  { url, signal: callerSignal, ...init }: HttpRequest,
  { timeoutMs = DEFAULT_TIMEOUT_MS, fetch = globalThis.fetch }: ClientOptions,
  readResponse: (response: FetchResponse) => Promise<Result>,
): Promise<Result> {
  const { origin } = new URL(url);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const signal = callerSignal ? AbortSignal.any([timeout.signal, callerSignal]) : timeout.signal;
  try {
    // Following a redirect would change a POST into a GET, whose 200 would be mistaken for success.
    return await readResponse(await fetch(url, { ...init, signal, redirect: 'manual' }));
  } catch (cause) {
    if (cause instanceof PayhookError) throw cause;
    const message = timeout.signal.aborted
      ? `The request to Payhook at ${origin} timed out after ${timeoutMs} ms.`
      : `Could not reach Payhook at ${origin}.`;
    throw new PayhookError(0, { code: 'unreachable', message, param: null }, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** Converts a number of seconds or an HTTP date to a delay in milliseconds. Returns undefined for other values. */
function parseRetryAfter(header: string): number | undefined {
  if (/^\d+(\.\d+)?$/.test(header)) return Number(header) * 1000;
  const retryAtMs = header.endsWith(' GMT') ? Date.parse(header) : Number.NaN;
  return Number.isNaN(retryAtMs) ? undefined : Math.max(0, retryAtMs - Date.now());
}
