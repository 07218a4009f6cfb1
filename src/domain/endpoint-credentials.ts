// The rules for an endpoint's write-only values: Basic credentials, custom headers, TLS and OAuth2.
import type { Endpoint, EndpointCredentials, OAuth2Settings } from './endpoint.ts';
import type { TlsSettings } from './endpoint-tls.ts';
import { ValidationError } from './errors.ts';
import { LIMITS } from './limits.ts';

type Headers = EndpointCredentials['headers'];

export interface CredentialChanges {
  /** A validated URL, separated from the credentials that it was given with. */
  destination?: { url: string; basicAuth?: string };
  /** Replaces all custom headers. The value `true` keeps the stored one. */
  headers?: Record<string, string | true>;
  basic_auth?: false;
  /** Null removes each of these. */
  tls?: TlsSettings | null;
  oauth2?: OAuth2Settings | null;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]{1,128}$/;
const HEADER_VALUE = /^[\t -~]*$/;
/** Payhook's own headers, and those that would change how the request is framed or routed. */
const RESERVED_HEADER =
  /^(x-pgw-.*|x-paygate-signature|webhook-(id|timestamp|signature)|user-agent|content-(type|length|encoding)|host|expect|connection|keep-alive|upgrade|te|trailer|transfer-encoding|proxy-.*)$/;

/** Returns `stored` with `changes` applied. `endpoint` is undefined for a new endpoint. */
export function changeCredentials(
  stored: EndpointCredentials,
  changes: CredentialChanges,
  endpoint?: Pick<Endpoint, 'id' | 'url'>,
): EndpointCredentials {
  const { destination } = changes;
  // The URL as it was read keeps its hidden credentials. Another URL never inherits them.
  const keepsBasicAuth =
    changes.basic_auth !== false && (destination === undefined || destination.url === endpoint?.url);
  const basicAuth = destination?.basicAuth ?? (keepsBasicAuth ? stored.basicAuth : undefined);
  const headers = changes.headers ? parseHeaders(changes.headers, stored.headers) : stored.headers;
  const hasAuthorizationHeader = headers.some(([name]) => name.toLowerCase() === 'authorization');
  if (basicAuth && hasAuthorizationHeader) {
    throw new ValidationError('headers', 'cannot set Authorization while the URL has credentials');
  }

  const tls = changes.tls === undefined ? stored.tls : (changes.tls ?? undefined);
  const oauth2 = changes.oauth2 === undefined ? stored.oauth2 : (changes.oauth2 ?? undefined);
  if (oauth2 && (basicAuth || hasAuthorizationHeader)) {
    throw new ValidationError(
      'oauth2',
      'sets Authorization, so it cannot be combined with that header or with credentials in the URL',
    );
  }
  if (tls && !(destination ?? endpoint)?.url.startsWith('https:'))
    throw new ValidationError('tls', 'requires an https URL');
  if (endpoint && destination && new URL(destination.url).origin !== new URL(endpoint.url).origin) {
    assertNoStoredValueFollows(stored, changes, endpoint.id);
  }
  // The token request presents the client certificate too.
  const isNewTokenOrigin =
    changes.oauth2 &&
    ![stored.oauth2?.token_url, endpoint?.url].some(
      (url) => url && new URL(url).origin === new URL(changes.oauth2?.token_url as string).origin,
    );
  if (isNewTokenOrigin && changes.tls === undefined && stored.tls?.client) {
    throw new ValidationError(
      'tls',
      'has a stored key, which is not presented to a new token_url. Send tls again with oauth2',
      'credentials_required',
    );
  }
  return { ...stored, basicAuth, headers, tls, oauth2 };
}

/** The values are write-only, so whoever can change the URL must not be able to send them to their own host. */
function assertNoStoredValueFollows(stored: EndpointCredentials, changes: CredentialChanges, endpointId: string): void {
  // The messages name the route, since PUT /api/v1/merchant/webhook takes none of these fields.
  const formatProblem = (removal: string) =>
    'has stored values, which do not follow the URL to another origin. ' +
    `With the new url in PATCH /v1/webhook_endpoints/${endpointId}, give the values again, or send ${removal} to remove them.`;
  if (changes.headers ? Object.values(changes.headers).includes(true) : stored.headers.length > 0) {
    throw new ValidationError('headers', formatProblem('{}'), 'header_values_required');
  }
  for (const name of ['tls', 'oauth2'] as const) {
    if (stored[name] && changes[name] === undefined)
      throw new ValidationError(name, formatProblem('null'), 'credentials_required');
  }
}

function parseHeaders(input: Record<string, string | true>, stored: Headers): Headers {
  const headers = new Map<string, Headers[number]>();
  for (const [rawName, rawValue] of Object.entries(input)) {
    const name = rawName.replace(/^ +| $/g, '');
    const key = name.toLowerCase();
    // An invalid name is not quoted, since it may be a whole header line with its secret.
    if (!HEADER_NAME.test(name))
      throw new ValidationError('headers', 'must have header names as its keys, such as X-Token');
    const createError = (problem: string) => new ValidationError('headers', `has "${name}", ${problem}`);
    if (RESERVED_HEADER.test(key)) throw createError('which only Payhook may set');
    if (headers.has(key)) throw createError('twice');

    const value = rawValue === true ? stored.find(([storedName]) => storedName.toLowerCase() === key)?.[1] : rawValue;
    if (value === undefined) throw createError('which has no stored value to keep');
    if (value.length > LIMITS.headerLength) throw createError(`whose value is over ${LIMITS.headerLength} characters`);
    if (!HEADER_VALUE.test(value)) throw createError('whose value must be printable ASCII without line breaks');
    headers.set(key, [name, value.trim()]);
  }
  return [...headers.values()];
}
