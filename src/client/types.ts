// The contract is imported as types only, so no schema is loaded or bundled with the client.
import type { z } from 'zod';
import type { Event } from '../contract/events.ts';
import type { RouteName, RouteParams, RouteResponse, Routes } from '../contract/index.ts';
import type { PayhookError } from './errors.ts';

export interface ClientOptions {
  url: string;
  apiKey: string;
  /** With an operator key: the merchant to act for. */
  merchant?: string;
  /** The maximum number of retries after a network error, a timeout, 408, 429 or 5xx. Defaults to 3. */
  retries?: number;
  /** The timeout of each HTTP request, including its response body. Defaults to 30,000. */
  timeoutMs?: number;
  /** Replaces the global `fetch`, for a proxy or for tracing. */
  fetch?: Fetch;
}

/** The subset of `fetch` that the client uses. Without response `headers`, it cannot honour `Retry-After`. Only `download` needs `body`. */
export type Fetch = (
  url: string,
  init: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal; redirect: 'manual' },
) => Promise<{
  status: number;
  headers?: { get(name: string): string | null };
  text(): Promise<string>;
  body?: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | null;
}>;

export interface Client {
  /** Sends a request to the route `name`, as in `call('GET /v1/events/{id}', { params: { id } })`. */
  call<Name extends Exclude<RouteName, DownloadRouteName>>(
    name: Name,
    ...request: RequestArguments<Name>
  ): Promise<RouteResponse<Name>>;
  /** Yields every item of the list route `name`, following `next_cursor` until it is null. */
  each<Name extends ListRouteName>(name: Name, ...request: RequestArguments<Name>): AsyncGenerator<ListItem<Name>>;
  /** Yields the merchant's events from the event feed, oldest first, and then each new one. */
  feed(options?: FeedOptions): AsyncGenerator<FeedItem>;
  /** Yields the bytes of the file that the route `name` returns. It throws if the file is incomplete. */
  download<Name extends DownloadRouteName>(name: Name, ...request: RequestArguments<Name>): AsyncGenerator<Uint8Array>;
}

export interface FeedOptions {
  /** A stored cursor, or `now`. By default the feed starts at the oldest event. */
  cursor?: string;
  merchant?: string;
  /** Aborting it ends the iteration. */
  signal?: AbortSignal;
  /** Is called for each failure that will be retried. */
  onRetry?(error: PayhookError): void;
}

export interface FeedItem {
  event: Event;
  /** Resuming here misses nothing. It can repeat the earlier events of this event's page. */
  cursor: string | undefined;
}

interface RequestOptions {
  merchant?: string;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** The property `Key`, which is optional if `Value` has no required property. */
type RequestProperty<Key extends string, Value> = object extends Value ? { [K in Key]?: Value } : { [K in Key]: Value };

export type RequestOf<Name extends RouteName> = RequestProperty<'params', RouteParams<Name>> &
  (Routes[Name] extends { query: infer Schema } ? { query?: z.input<Schema> } : unknown) &
  // A string body is sent unchanged, which preserves numbers that JavaScript cannot represent.
  (Routes[Name] extends { body: infer Schema } ? RequestProperty<'body', z.input<Schema> | string> : unknown) &
  RequestOptions;

export interface UntypedRequest extends RequestOptions {
  params?: Record<string, string>;
  query?: Record<string, unknown>;
  body?: unknown;
}

export interface Page<Item> {
  data: Item[];
  next_cursor: string | null;
}

type RequestArguments<Name extends RouteName> = object extends RequestOf<Name> ? [RequestOf<Name>?] : [RequestOf<Name>];

type DownloadRouteName = { [Name in RouteName]: Routes[Name] extends { download: object } ? Name : never }[RouteName];

type ListRouteName = { [Name in RouteName]: RouteResponse<Name> extends Page<unknown> ? Name : never }[Exclude<
  RouteName,
  'GET /v1/event_feed'
>];

type ListItem<Name extends RouteName> = RouteResponse<Name> extends Page<infer Item> ? Item : never;
