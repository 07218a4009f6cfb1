// The columns of an endpoint's filter, TLS and OAuth2 settings.
import type { Endpoint } from '../../client/index.ts';
import { type EndpointChanges, endpointRoutes } from '../../contract/endpoints.ts';
import { parseTlsSettings } from '../../domain/endpoint-tls.ts';
import { parseEndpointUrl } from '../../domain/endpoint-url.ts';
import { ValidationError } from '../../domain/errors.ts';
import { parseDecimal, validateFilter } from '../../domain/payload-filter.ts';
import { RowError, readCell } from './cells.ts';
import type { Column } from './columns.ts';
import type { TableRow } from './table.ts';

export type AdvancedSettings = Pick<EndpointChanges, 'filter' | 'tls' | 'oauth2'>;

/** Returns the cells `<group>_<name>` by name, or undefined if all are empty. */
function readGroup(row: TableRow, group: 'tls' | 'oauth2', names: string[]): object | undefined {
  const entries = names.map((name) => [name, readCell(row, `${group}_${name}` as Column)]).filter(([, value]) => value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function parseFilterCell(json: string | undefined): unknown {
  const keepDigits = (_: string, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' && !parseDecimal(value)?.eq(context?.source as string) ? context?.source : value;
  try {
    return json && JSON.parse(json, keepDigits);
  } catch {
    throw new RowError('filter must be JSON, such as [{"path":"amount","op":"gte","value":"1000"}].');
  }
}

/** Applies the server's rules, so that a dry run reports their errors. */
export function parseAdvancedSettings(row: TableRow): AdvancedSettings {
  const { data: settings, error } = endpointRoutes['PATCH /v1/webhook_endpoints/{id}'].body.safeParse({
    filter: parseFilterCell(readCell(row, 'filter')),
    tls: readGroup(row, 'tls', ['client_certificate', 'client_key', 'ca_certificate']),
    oauth2: readGroup(row, 'oauth2', ['token_url', 'client_id', 'client_secret', 'scope', 'audience']),
  });
  if (error) {
    const [issue] = error.issues;
    const [inner] = (issue?.code === 'invalid_union' && issue.errors[0]) || [];
    throw new RowError(
      `${[...(issue?.path ?? []), ...(inner?.path ?? [])].join('.')} is missing or invalid: ${(inner ?? issue)?.message}.`,
    );
  }
  try {
    const { filter, tls, oauth2 } = settings;
    if (filter) validateFilter(filter);
    if (tls) parseTlsSettings(tls, Date.now());
    if (oauth2) oauth2.token_url = parseEndpointUrl(oauth2.token_url, 'test', () => true, 'oauth2.token_url').url;
    return settings;
  } catch (cause) {
    throw cause instanceof ValidationError ? new RowError(`${cause.message}.`) : cause;
  }
}

/** Returns those of `settings` that differ from `endpoint`. The server compares the OAuth2 secret. */
export function diffAdvancedSettings(
  endpoint: Endpoint,
  { filter, tls, oauth2 }: AdvancedSettings,
  isSameSecret: boolean,
): AdvancedSettings {
  const differs = (a: unknown, b: unknown) => JSON.stringify(a) !== JSON.stringify(b);
  const { client, ca } = tls ? parseTlsSettings(tls, Date.now()) : {};
  const storedFingerprints = [endpoint.tls?.client_certificate?.fingerprint, endpoint.tls?.ca_certificate?.fingerprint];
  const listVisibleFields = (value: Endpoint['oauth2'] | AdvancedSettings['oauth2']) => [
    value?.token_url,
    value?.client_id,
    value?.scope,
    value?.audience,
  ];
  return {
    ...(filter && differs(filter, endpoint.filter ?? []) && { filter }),
    ...(tls && differs([client?.fingerprint, ca?.fingerprint], storedFingerprints) && { tls }),
    ...(oauth2 &&
      (!isSameSecret || differs(listVisibleFields(oauth2), listVisibleFields(endpoint.oauth2))) && { oauth2 }),
  };
}
