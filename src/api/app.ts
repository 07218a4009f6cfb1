import type { Server } from 'node:http';
import express, { type RequestHandler } from 'express';
import { ApiError, createErrorHandler } from './api-error.ts';
import { createAuthorizer } from './auth.ts';
import type { ApiDependencies } from './context.ts';
import { mountPages } from './pages.ts';
import { mountProbes } from './probes.ts';
import { createRequestObserver } from './request-observer.ts';
import { mountRoutes } from './router.ts';
import { createBoundedServer } from './server.ts';

/** A reverse proxy may pass on the path of `PAYHOOK_PUBLIC_URL`, or remove it. */
const createPathStripper =
  (publicPath: string): RequestHandler =>
  (request, response, next) => {
    if (request.path === publicPath) return response.redirect(`${publicPath}/`);
    if (request.url.startsWith(`${publicPath}/`)) request.url = request.url.slice(publicPath.length);
    next();
  };

/** Without `servesApi`, as in `payhook worker`, the server has only the probes and metrics. */
export function createHttpServer(dependencies: ApiDependencies, { servesApi }: { servesApi: boolean }): Server {
  const app = express().disable('x-powered-by').disable('etag');
  const authorizer = createAuthorizer(dependencies.context, dependencies.settings.operatorKeys);
  app.use(createRequestObserver(dependencies));
  const publicPath = URL.parse(dependencies.settings.publicUrl ?? '')?.pathname ?? '/';
  if (publicPath !== '/') app.use(createPathStripper(publicPath));
  if (servesApi) mountRoutes(app, dependencies, authorizer);
  mountProbes(app, dependencies, authorizer, servesApi);
  if (servesApi) mountPages(app, dependencies.settings);
  app.use((request) => {
    throw new ApiError(404, 'not_found', `There is no route ${request.method} ${request.path.slice(0, 200)}.`);
  });
  app.use(createErrorHandler(dependencies.context.log));
  return createBoundedServer(app);
}
