import type { EndpointChanges, endpointRoutes, NewEndpoint } from '../../contract/endpoints.ts';
import { listEventTypes, validateSubscription } from '../../domain/catalogue.ts';
import type { OAuth2Settings } from '../../domain/endpoint.ts';
import { parseTlsSettings } from '../../domain/endpoint-tls.ts';
import { parseEndpointUrl } from '../../domain/endpoint-url.ts';
import { requireFound, ValidationError } from '../../domain/errors.ts';
import { validateFilter } from '../../domain/payload-filter.ts';
import type { ServiceContext, TransactionContext } from '../../services/context.ts';
import { listHourlyStats } from '../../services/endpoint-stats.ts';
import { changeEndpoint, createEndpoint, deleteEndpoint } from '../../services/endpoints.ts';
import { sendTestEvent } from '../../services/replay.ts';
import { compareCredentials, expirePreviousSecret, rotateSecret } from '../../services/secrets.ts';
import { findEndpoint, findEndpointIds, listEndpoints } from '../../store/endpoints.ts';
import type { Scope } from '../../store/filters.ts';
import { lockMerchant } from '../../store/merchants.ts';
import type { ApiDependencies, Handlers } from '../context.ts';
import { serializePage } from '../pagination.ts';
import { serializeEndpoint, serializeHourlyStats } from '../serializers/endpoints.ts';
import { formatTime } from '../serializers/time.ts';

const getEndpoint = async ({ database }: ServiceContext, scope: Scope, id: string) =>
  requireFound(await findEndpoint(database, scope, id), 'endpoint');

export function createEndpointHandlers({
  settings,
  isAddressAllowed,
}: ApiDependencies): Handlers<keyof typeof endpointRoutes> {
  const parseDestination = (url: string) => parseEndpointUrl(url, settings.mode, isAddressAllowed);

  function parseSubscription(merchantId: string, patterns?: string[]): string[] | undefined {
    if (patterns) validateSubscription(listEventTypes(settings.catalogue, merchantId), patterns);
    return patterns && [...new Set(patterns)];
  }

  function parseOAuth2(oauth2: OAuth2Settings): OAuth2Settings {
    const field = 'oauth2.token_url';
    const { url, basicAuth } = parseEndpointUrl(oauth2.token_url, settings.mode, isAddressAllowed, field);
    if (basicAuth)
      throw new ValidationError(
        field,
        'must not have credentials. Give them as client_id and client_secret',
        'invalid_url',
      );
    return { ...oauth2, token_url: url };
  }

  /** Applies the rules that a schema cannot state. */
  function parseSettings({ clock }: ServiceContext, merchantId: string, body: EndpointChanges) {
    const { events, filter, tls, oauth2 } = body;
    if (filter) validateFilter(filter);
    return {
      ...body,
      events: parseSubscription(merchantId, events),
      filter: filter?.length === 0 ? null : filter,
      tls: tls && parseTlsSettings(tls, clock.now()),
      oauth2: oauth2 && parseOAuth2(oauth2),
    };
  }

  async function handleCreate(context: TransactionContext, merchantId: string, body: NewEndpoint) {
    const request = {
      destination: parseDestination(body.url),
      ...parseSettings(context, merchantId, body),
      secret: body.secret,
    };
    const { endpoint, secret } = await createEndpoint(context, merchantId, request, Object.keys(body));
    return { ...serializeEndpoint(context, endpoint), secret };
  }

  async function handleChange(context: TransactionContext, merchantId: string, id: string, body: EndpointChanges) {
    const destination = body.url === undefined ? undefined : parseDestination(body.url);
    const changes = { destination, ...parseSettings(context, merchantId, body) };
    return serializeEndpoint(context, await changeEndpoint(context, merchantId, id, changes));
  }

  return {
    'POST /v1/webhook_endpoints': ({ context, scope, body }) => handleCreate(context, scope, body),

    'GET /v1/webhook_endpoints': async ({ context, scope, query }) =>
      serializePage(await listEndpoints(context.database, scope, query), (endpoint) =>
        serializeEndpoint(context, endpoint),
      ),

    'GET /v1/webhook_endpoints/{id}': async ({ context, scope, params }) =>
      serializeEndpoint(context, await getEndpoint(context, scope, params.id)),

    'PATCH /v1/webhook_endpoints/{id}': ({ context, scope, params, body }) =>
      handleChange(context, scope, params.id, body),

    async 'DELETE /v1/webhook_endpoints/{id}'({ context, scope, params }) {
      await deleteEndpoint(context, scope, params.id);
    },

    async 'GET /v1/webhook_endpoints/{id}/stats'({ context, scope, params, query }) {
      const { id } = await getEndpoint(context, scope, params.id);
      return { data: (await listHourlyStats(context, id, query.hours)).map(serializeHourlyStats) };
    },

    async 'POST /v1/webhook_endpoints/{id}/test'({ context, scope, params }) {
      const { eventId, deliveryId } = await sendTestEvent(context, scope, params.id);
      return { event_id: eventId, delivery_id: deliveryId };
    },

    async 'POST /v1/webhook_endpoints/{id}/rotate_secret'({ context, scope, params, body }) {
      const rotation = { overlapMs: body.overlap_seconds * 1000, secret: body.secret };
      const { secret, previousExpiresAt } = await rotateSecret(context, scope, params.id, rotation);
      return { secret, previous_expires_at: formatTime(previousExpiresAt) };
    },

    'POST /v1/webhook_endpoints/{id}/expire_previous_secret': async ({ context, scope, params }) =>
      serializeEndpoint(context, await expirePreviousSecret(context, scope, params.id)),

    async 'POST /v1/webhook_endpoints/{id}/compare_credentials'({ context, scope, params, body }) {
      const basicAuth = body.url === undefined ? undefined : parseDestination(body.url).basicAuth;
      const endpoint = requireFound(await findEndpoint(context.transaction, scope, params.id), 'endpoint');
      const matches = compareCredentials(context, endpoint, {
        secret: body.secret,
        basicAuth,
        oauth2Secret: body.oauth2_client_secret,
      });
      return {
        secret_matches: matches.secret,
        previous_secret_matches: matches.previousSecret,
        basic_auth_matches: matches.basicAuth,
        oauth2_secret_matches: matches.oauth2Secret,
      };
    },

    async 'GET /api/v1/merchant/webhook'({ context, scope }) {
      const [oldestId] = await findEndpointIds(context.database, scope);
      return serializeEndpoint(context, await getEndpoint(context, scope, requireFound(oldestId, 'endpoint')));
    },

    async 'PUT /api/v1/merchant/webhook'({ context, scope, body }) {
      // Of two concurrent first requests, only one may create the endpoint.
      requireFound(await lockMerchant(context.transaction, scope), 'merchant');
      const [oldestId] = await findEndpointIds(context.transaction, scope);
      return oldestId ? handleChange(context, scope, oldestId, body) : handleCreate(context, scope, body);
    },
  };
}
