import type { LookupAddress } from 'node:dns';
import type { IncomingMessage, RequestOptions } from 'node:http';
import type { LookupFunction } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Fetch } from '../client/index.ts';

const LOOPBACK_ADDRESSES: LookupAddress[] = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

const lookUpLoopback: LookupFunction = (_hostname, { all }, callback) =>
  all ? callback(null, LOOPBACK_ADDRESSES) : callback(null, '127.0.0.1', 4);

/**
 * Sends a request and resolves when its response headers arrive. As in the server, `localhost` and its subdomains
 * resolve to loopback (RFC 6761), which not every system resolver implements.
 */
export async function sendHttpRequest(
  url: URL,
  options: RequestOptions,
  body?: string | Buffer,
): Promise<IncomingMessage> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const lookup = /(^|\.)localhost\.?$/.test(url.hostname) ? lookUpLoopback : undefined;
  return new Promise((resolve, reject) => {
    request(url, { ...options, lookup }, resolve)
      .on('error', reject)
      .end(body);
  });
}

/** Replaces the global `fetch`, which takes longer to load than a typical command takes to run. */
export const fetchWithNodeHttp: Fetch = async (url, { method, headers, body, signal }) => {
  const response = await sendHttpRequest(new URL(url), { method, headers, signal }, body);
  return {
    status: response.statusCode ?? 0,
    headers: { get: (name) => response.headers[name.toLowerCase()]?.toString() ?? null },
    text: () => text(response),
    body: response,
  };
};
