import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import type { ApiDependencies } from './context.ts';

export const REQUEST_ID_HEADER = 'X-Request-Id';
const REQUEST_ID_PATTERN = /^[\w.:=-]{1,128}$/;

/** What the middleware and the router share through `response.locals`. */
export interface RequestLocals {
  routeName?: string;
  traceparent?: string;
}

/** Gives each request an id, and reports its duration to the metrics and the tracer. */
export const createRequestObserver =
  ({ metrics, context: { tracer } }: ApiDependencies): RequestHandler =>
  (request, response, next) => {
    const startedAt = performance.now();
    const suppliedId = request.get(REQUEST_ID_HEADER) ?? '';
    const requestId = REQUEST_ID_PATTERN.test(suppliedId) ? suppliedId : randomUUID();
    response.setHeader(REQUEST_ID_HEADER, requestId);
    const locals: RequestLocals = response.locals;
    const span = tracer?.startSpan('server', request.get('traceparent'));
    locals.traceparent = span?.traceparent;

    response.on('close', () => {
      // A path is never a label, since any client could then create series without a bound.
      const route = locals.routeName ?? 'other';
      const status = response.headersSent ? response.statusCode : 499;
      metrics.requestDuration.observe({ route, status }, (performance.now() - startedAt) / 1000);
      // Probes and the console's files are not traced.
      if (!locals.routeName) return;
      const [method, path] = route.split(' ');
      const attributes = {
        'http.request.method': method,
        'http.route': path,
        'http.response.status_code': status,
        'payhook.request_id': requestId,
      };
      span?.end({ name: route, attributes, isError: status >= 500 });
    });
    next();
  };
