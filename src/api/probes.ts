import type { IRouter } from 'express';
import { hasCurrentKey, readDatabaseGauges } from '../services/status.ts';
import { ApiError } from './api-error.ts';
import type { Authorizer } from './auth.ts';
import type { ApiDependencies } from './context.ts';
import { sendJson } from './response.ts';

export function mountProbes(
  app: IRouter,
  { context, metrics, workerStatus }: ApiDependencies,
  { authorize }: Authorizer,
  servesApi: boolean,
): void {
  app.get('/healthz', (_, response) => sendJson(response, 200, { status: 'ok' }));

  app.get('/readyz', async (_, response) => {
    if (workerStatus?.hasStarted === false)
      throw new ApiError(503, 'starting', 'Payhook has not reached Temporal yet.');
    const isKeyCurrent = await hasCurrentKey(context);
    if (isKeyCurrent && workerStatus?.isUp !== false) return sendJson(response, 200, { status: 'ok' });
    const cause = isKeyCurrent ? 'The worker cannot reach Temporal' : 'The encryption key has been changed';
    const message = `${cause}, so this process delivers nothing.`;
    if (!servesApi) throw new ApiError(503, 'not_delivering', message);
    // A 503 would take every API process out of the load balancer, and so turn delayed events into rejected ones.
    sendJson(response, 200, { status: 'not_delivering', message });
  });

  app.get('/metrics', async (request, response) => {
    await authorize(request, { access: 'operator', scope: 'metrics' });
    const { isKeyStale, ...gauges } = await readDatabaseGauges(context);
    const { contentType, text } = await metrics.scrape({
      ...gauges,
      isWorkerUp: workerStatus ? workerStatus.isUp && !isKeyStale : null,
    });
    response.setHeader('Content-Type', contentType).end(text);
  });
}
