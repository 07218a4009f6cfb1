import type { z } from 'zod';
import { accountRoutes } from './account.ts';
import { deliveryRoutes } from './deliveries.ts';
import { endpointRoutes } from './endpoints.ts';
import { eventRoutes } from './events.ts';
import { feedRoutes } from './feed.ts';
import { merchantRoutes } from './merchants.ts';
import { operatorKeyRoutes } from './operator-keys.ts';
import { recoveryRoutes } from './recoveries.ts';
import { routingRoutes } from './routing.ts';
import { securityCheckRoutes } from './security-checks.ts';
import { sendingRoutes } from './sending.ts';

export const routeGroups = {
  Events: eventRoutes,
  Endpoints: endpointRoutes,
  Deliveries: deliveryRoutes,
  Recoveries: recoveryRoutes,
  Sending: sendingRoutes,
  Routing: routingRoutes,
  'Security checks': securityCheckRoutes,
  'Event feed': feedRoutes,
  'Operator keys': operatorKeyRoutes,
  Merchants: merchantRoutes,
  Account: accountRoutes,
};

/** All authenticated routes. Request validation, the OpenAPI document and the client's types derive from this table. */
export const routes = {
  ...eventRoutes,
  ...endpointRoutes,
  ...deliveryRoutes,
  ...merchantRoutes,
  ...accountRoutes,
  ...operatorKeyRoutes,
  ...securityCheckRoutes,
  ...routingRoutes,
  ...feedRoutes,
  ...recoveryRoutes,
  ...sendingRoutes,
};

export type Routes = typeof routes;
export type RouteName = keyof Routes;

export type RouteParams<Name extends string> = Name extends `${string}{${infer Param}}${infer Rest}`
  ? Record<Param, string> & RouteParams<Rest>
  : unknown;

export type RouteResponse<Name extends RouteName> = Routes[Name] extends { response: infer Schema }
  ? z.output<Schema>
  : undefined;
