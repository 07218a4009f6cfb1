import type { IRouter, Request, Response } from 'express';
import { type RouteName, routes } from '../contract/index.ts';
import type { Route } from '../contract/route.ts';
import { LIMITS } from '../domain/limits.ts';
import { buildIdempotency } from '../services/idempotency.ts';
import { createBatchQueue, MerchantLimiter } from './admission.ts';
import { ApiError } from './api-error.ts';
import { type Authorizer, getIdempotencyOwner, type Principal } from './auth.ts';
import { createCommitter } from './committer.ts';
import type { ApiDependencies, Handlers, RequestContext } from './context.ts';
import { createAccountHandlers } from './handlers/account.ts';
import { deliveryHandlers } from './handlers/deliveries.ts';
import { createEndpointHandlers } from './handlers/endpoints.ts';
import { createEventHandlers } from './handlers/events.ts';
import { createFeedApi, type FeedQuery } from './handlers/feed.ts';
import { createMerchantHandlers } from './handlers/merchants.ts';
import { createOperatorKeyHandlers } from './handlers/operator-keys.ts';
import { createPublishHandlers } from './handlers/publish.ts';
import { recoveryHandlers } from './handlers/recoveries.ts';
import { routingHandlers } from './handlers/routing.ts';
import { securityCheckHandlers } from './handlers/security-checks.ts';
import { createSendingHandlers } from './handlers/sending.ts';
import { isReadRequest, parseBody, type ReceivedInput, type RequestInput, receiveInput } from './input.ts';
import type { RequestLocals } from './request-observer.ts';
import { sendDownload, sendJson, waitForFlush } from './response.ts';

type Handler = (request: RequestContext & RequestInput) => Promise<unknown>;

type ApiResponse = { status: number; body: unknown };

/** A larger batch gains nothing from sharing. */
const canShareCommit = ({ bodyKind, bodyBuffer }: ReceivedInput): boolean =>
  (bodyKind === 'event' || bodyKind === 'batch') && bodyBuffer.length <= LIMITS.eventBytes;

const rejectMethod = (allowedMethods: string) => (request: Request, response: Response) => {
  response.setHeader('Allow', allowedMethods);
  throw new ApiError(405, 'method_not_allowed', `This path takes ${allowedMethods}, not ${request.method}.`);
};

/** Serves each route of the table. No handler runs before its request is authorized and parsed. */
export function mountRoutes(app: IRouter, dependencies: ApiDependencies, authorizer: Authorizer): void {
  const merchantLimiter = new MerchantLimiter(dependencies.settings.apiRateLimit);
  const batchQueue = createBatchQueue(dependencies.context.database);
  const committer = createCommitter<ApiResponse>(dependencies.context, batchQueue);
  const feedApi = createFeedApi(dependencies);
  const handlers: Handlers<RouteName> = {
    ...createPublishHandlers(dependencies),
    ...createEventHandlers(dependencies),
    ...createEndpointHandlers(dependencies),
    ...deliveryHandlers,
    ...createMerchantHandlers(dependencies),
    ...createAccountHandlers(dependencies),
    ...createOperatorKeyHandlers(authorizer),
    ...securityCheckHandlers,
    ...routingHandlers,
    ...feedApi.handlers,
    ...recoveryHandlers,
    ...createSendingHandlers(),
  };

  async function handleRequest(name: RouteName, request: Request, response: Response): Promise<void> {
    const route: Route = routes[name];
    (response.locals as RequestLocals).routeName = name;
    const principal = await authorizer.authorize(request, route);
    const merchantId = principal.role === 'merchant' ? principal.scope : null;
    if (merchantId !== null) await merchantLimiter.countRequest(merchantId);
    // The body arrives before a slot is taken, so a slow upload delays no other request.
    const input = await receiveInput(request, name, route);
    if (name === 'GET /v1/event_feed') {
      input.query = await feedApi.waitForEvents(principal.scope as string, input.query as FeedQuery, response);
    }

    async function sendResponse(): Promise<void> {
      const { status, body } = await executeRequest(name, request, principal, parseBody(input, route));
      if (route.download) await sendDownload(response, route.download, body as AsyncIterable<string>);
      else sendJson(response, status, body);
    }

    if (merchantId !== null) {
      return merchantLimiter.runRequest(merchantId, async () => {
        if (response.destroyed) return;
        await sendResponse();
        // Limits how many large responses accumulate in memory for a client that does not read them.
        await waitForFlush(response);
      });
    }
    // A shared commit joins the batch queue as a whole.
    return input.bodyKind === 'batch' && !canShareCommit(input) ? batchQueue.runTask(sendResponse) : sendResponse();
  }

  async function executeRequest(
    name: RouteName,
    request: Request,
    principal: Principal,
    input: RequestInput,
  ): Promise<ApiResponse> {
    async function invokeHandler(context: RequestContext['context']) {
      let status: number = routes[name].status;
      let merchantId = principal.scope;
      const body = await (handlers[name] as Handler)({
        ...input,
        context,
        principal,
        scope: principal.scope,
        traceparent: (request.res?.locals as RequestLocals | undefined)?.traceparent,
        getOrigin: () => `${request.protocol}://${request.host}`,
        setOwnerMerchant(ownerId) {
          merchantId = ownerId;
        },
        markUnchanged() {
          status = 200;
        },
      });
      return { response: { status, body }, merchantId };
    }

    if (isReadRequest(request)) return (await invokeHandler(dependencies.context)).response;
    const { idempotencyKey, params, bodyText, bodyBuffer, eventSources } = input;
    const idempotency =
      idempotencyKey === undefined
        ? undefined
        : buildIdempotency(
            getIdempotencyOwner(principal),
            idempotencyKey,
            JSON.stringify([name, params, principal.scope, bodyText]),
          );
    const operation = { idempotency, run: invokeHandler };
    return canShareCommit(input)
      ? committer.commitPublish({ ...operation, eventCount: eventSources.length, byteCount: bodyBuffer.length })
      : committer.commitAlone(operation, principal.actor);
  }

  const methodsByPath = new Map<string, string[]>();
  for (const name of Object.keys(routes) as RouteName[]) {
    const [method, path] = name.replace(/\{(\w+)\}/g, ':$1').split(' ') as [string, string];
    const verb = method.toLowerCase() as 'get' | 'post' | 'put' | 'patch' | 'delete';
    app[verb](path, (request, response) => handleRequest(name, request, response));
    methodsByPath.getOrInsert(path, []).push(method);
  }
  for (const [path, methods] of methodsByPath) app.all(path, rejectMethod(methods.join(', ')));
}
