import type { RouteName } from '../contract/index.ts';
import { tryParseJson } from './json.ts';
import type { ClientOptions, UntypedRequest } from './types.ts';

export interface HttpRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

/** Builds the HTTP request for the route `name`. Retries reuse it, so they share one `Idempotency-Key`. */
export function buildHttpRequest(name: RouteName, request: UntypedRequest, options: ClientOptions): HttpRequest {
  const [method, pathTemplate] = name.split(' ') as [string, string];
  const headers: Record<string, string> = {
    Authorization: `Bearer ${parseHeaderValue('apiKey', options.apiKey)}`,
    'Content-Type': 'application/json',
  };
  const merchantId = request.merchant ?? options.merchant;
  if (merchantId !== undefined) headers['Payhook-Merchant'] = parseHeaderValue('merchant', merchantId);
  if (method === 'POST' && (request.idempotencyKey !== undefined || !isPublishWithEventIds(name, request.body))) {
    headers['Idempotency-Key'] = parseHeaderValue('idempotencyKey', request.idempotencyKey ?? generateIdempotencyKey());
  }
  return {
    url: options.url.trim().replace(/\/+$/, '') + buildPath(pathTemplate, request),
    method,
    headers,
    body: typeof request.body === 'string' ? request.body : JSON.stringify(request.body),
    signal: request.signal,
  };
}

/**
 * Trims and validates `value`. An empty `merchant` would select all merchants' data, and the error that `fetch` throws
 * for a malformed header would include the API key.
 */
export function parseHeaderValue(optionName: string, value: string | undefined): string {
  const trimmedValue = value?.trim() ?? '';
  if (/^[ -~]+$/.test(trimmedValue)) return trimmedValue;
  throw new TypeError(`${optionName} is empty or contains a character other than printable ASCII.`);
}

/** Event ids make a publish idempotent, and without an `Idempotency-Key` the server need not store its response. */
function isPublishWithEventIds(name: RouteName, body: unknown): boolean {
  if (name !== 'POST /v1/events' && name !== 'POST /v1/events/batch') return false;
  const parsedBody = (typeof body === 'string' ? tryParseJson(body) : body) as { events?: unknown } | undefined;
  const events = name === 'POST /v1/events' ? [parsedBody] : parsedBody?.events;
  return Array.isArray(events) && events.every((event) => typeof event?.id === 'string');
}

function buildPath(pathTemplate: string, { params = {}, query = {} }: UntypedRequest): string {
  const path = pathTemplate.replace(/\{(\w+)\}/g, (_, paramName: string) => {
    const value = params[paramName]?.trim() ?? '';
    // An empty segment or a dot segment would select a different route.
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`params.${paramName}: "${value}" is not an id.`);
    return encodeURIComponent(value);
  });
  const searchParams = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) searchParams.set(key, String(value));
  return searchParams.size > 0 ? `${path}?${searchParams}` : path;
}

// Browsers provide `crypto.randomUUID` only in secure contexts.
export const generateIdempotencyKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');
