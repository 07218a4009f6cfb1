import type { z } from 'zod';
import type { RouteName, RouteParams, RouteResponse, Routes } from '../contract/index.ts';
import type { Brand } from '../domain/brand.ts';
import type { Catalogue } from '../domain/catalogue.ts';
import type { Mode } from '../domain/enums.ts';
import type { AddressGuard } from '../http-client/address-guard.ts';
import type { ServiceContext, TransactionContext } from '../services/context.ts';
import type { MerchantEraser } from '../services/erasure.ts';
import type { Scope } from '../store/filters.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { Principal } from './auth.ts';
import type { EventSource } from './json.ts';

interface ApiSettings {
  mode: Mode;
  operatorKeys: string[];
  apiRateLimit: number;
  catalogue: Catalogue;
  egressIps: string[];
  publicUrl?: string;
  brand: Brand;
  frameAncestors: string[];
  temporalUiUrl?: string;
  temporal: { namespace: string };
}

export interface WorkerStatus {
  /** Whether the worker has ever reached Temporal. */
  hasStarted: boolean;
  /** Whether it reached Temporal at its last health check. */
  isUp: boolean;
}

export interface ApiDependencies {
  context: ServiceContext;
  settings: ApiSettings;
  metrics: Metrics;
  isAddressAllowed: AddressGuard;
  eraseMerchant: MerchantEraser;
  shutdownSignal: AbortSignal;
  /** Null in `payhook api`, which runs no worker. */
  workerStatus: Readonly<WorkerStatus> | null;
}

export interface RequestContext<Context = ServiceContext | TransactionContext> {
  /** For a request that changes something, this holds its transaction. */
  context: Context;
  principal: Principal;
  scope: Scope;
  /** Returns the origin that the request was sent to. */
  getOrigin(): string;
  eventSources: EventSource[];
  /** The trace context of the request's span. Undefined unless tracing is enabled. */
  traceparent?: string;
  /** Names the merchant whose erasure also removes the stored idempotent response. The default is `scope`. */
  setOwnerMerchant(merchantId: string): void;
  /** Makes the status 200: the request has no effect, since it is a duplicate or a dry run. */
  markUnchanged(): void;
}

type ParsedInput<Name extends RouteName, Part extends string> =
  Routes[Name] extends Record<Part, infer Schema> ? z.output<Schema> : unknown;

type RouteContext<Name extends RouteName> = Name extends `GET ${string}` ? ServiceContext : TransactionContext;

/** A request that is authorized and parsed. */
interface RouteRequest<Name extends RouteName> extends RequestContext<RouteContext<Name>> {
  scope: Routes[Name]['access'] extends 'merchant' ? string : Scope;
  params: RouteParams<Name>;
  query: ParsedInput<Name, 'query'>;
  body: ParsedInput<Name, 'body'>;
}

export type Handlers<Names extends RouteName> = {
  [Name in Names]: (
    request: RouteRequest<Name>,
  ) => Promise<Routes[Name] extends { download: object } ? AsyncIterable<string> : RouteResponse<Name>>;
};
