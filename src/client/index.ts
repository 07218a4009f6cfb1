// `payhook/client`. It runs in Node.js and in browsers, so it imports no Node.js module.
import type { RouteName } from '../contract/index.ts';
import { followFeed } from './feed.ts';
import { buildHttpRequest, parseHeaderValue } from './request.ts';
import { sendWithRetries } from './retry.ts';
import { DEFAULT_TIMEOUT_MS, openDownload, sendRequest } from './transport.ts';
import type { Client, ClientOptions, Page, UntypedRequest } from './types.ts';

export type { AuditEntry, Identity } from '../contract/account.ts';
export type { Attempt, Delivery } from '../contract/deliveries.ts';
export type { Endpoint, EndpointHour } from '../contract/endpoints.ts';
export type { Event, EventType } from '../contract/events.ts';
export type { RouteName, RouteResponse } from '../contract/index.ts';
export type { ApiKey, Merchant, SignInLink } from '../contract/merchants.ts';
export type { OperatorKey } from '../contract/operator-keys.ts';
export type { Recovery, RecoveryEstimate } from '../contract/recoveries.ts';
export type { EventRoute, FilterCondition } from '../contract/routing.ts';
export type { SecurityCheck } from '../contract/security-checks.ts';
export type { Backlog } from '../contract/sending.ts';
export { PayhookError } from './errors.ts';
export type { Client, ClientOptions, FeedItem, FeedOptions, Fetch, RequestOf } from './types.ts';

/** Creates a typed API client. Throws a `TypeError` if `options.apiKey` is empty or malformed. */
export function createClient(options: ClientOptions): Client {
  parseHeaderValue('apiKey', options.apiKey);

  async function callRoute(name: RouteName, request: UntypedRequest = {}): Promise<unknown> {
    return sendWithRetries(buildHttpRequest(name, request, options), options, sendRequest);
  }

  async function* downloadFile(name: RouteName, request: UntypedRequest = {}): AsyncGenerator<Uint8Array> {
    yield* await sendWithRetries(buildHttpRequest(name, request, options), options, openDownload);
  }

  async function* iterateList(name: RouteName, request: UntypedRequest = {}): AsyncGenerator<unknown> {
    let { query } = request;
    for (;;) {
      // A page can have fewer than `limit` items without being the last one.
      const page = (await callRoute(name, { ...request, query })) as Page<unknown>;
      yield* page.data;
      if (page.next_cursor === null) return;
      query = { ...query, cursor: page.next_cursor };
    }
  }

  const feed: Client['feed'] = (feedOptions = {}) =>
    followFeed(callRoute as Client['call'], feedOptions, options.timeoutMs ?? DEFAULT_TIMEOUT_MS);

  return { call: callRoute, each: iterateList, download: downloadFile, feed } as Client;
}
