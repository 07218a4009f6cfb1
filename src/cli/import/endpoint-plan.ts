// Decides, without I/O, how to import each endpoint of one merchant.

import type { Endpoint } from '../../client/index.ts';
import type { CredentialComparison, EndpointChanges } from '../../contract/endpoints.ts';
import { LIMITS } from '../../domain/limits.ts';
import { diffAdvancedSettings } from './advanced-settings.ts';
import { RowError } from './cells.ts';
import type { EndpointEntry } from './rows.ts';

export interface ConflictOptions {
  update?: boolean;
  addEndpoints?: boolean;
}

export interface MerchantEndpoints {
  /** The merchant's endpoints before the import. */
  stored: Endpoint[];
  /** The normalized URLs in the merchant's valid rows. */
  fileUrls: Set<string>;
  /** The normalized URLs that earlier rows have created or updated. */
  importedUrls: Set<string>;
  /** Whether an invalid row may belong to this merchant, in which case `fileUrls` may be incomplete. */
  hasInvalidRows: boolean;
}

export type EndpointPlan =
  | { action: 'created' }
  | { action: 'exists'; warning?: string }
  | { action: 'updated'; endpointId: string; changes: EndpointChanges; replacesSecret: boolean };

/** How the stored credentials of an endpoint relate to those of an entry. */
export interface CredentialState extends CredentialComparison {
  /** Whether the stored secret differs, and was set by a rotation that may be more recent than the file. */
  isRotated: boolean;
}

/**
 * Returns the stored endpoint that `entry` describes, or undefined if `entry` is a new endpoint. Throws a `RowError`
 * for a conflict that `options` do not resolve.
 */
export function matchEndpoint(
  entry: EndpointEntry,
  merchant: MerchantEndpoints,
  options: ConflictOptions,
): Endpoint | undefined {
  const { stored, fileUrls, importedUrls } = merchant;
  const existing = stored.find(({ url }) => url === entry.normalizedUrl);
  if (existing) return existing;

  const storedUrls = new Set(stored.map(({ url }) => url));
  const unlistedEndpoints = stored.filter(({ url }) => !fileUrls.has(url));
  const [unlisted] = unlistedEndpoints;
  if (!unlisted || options.addEndpoints) {
    if (stored.length + importedUrls.difference(storedUrls).size < LIMITS.endpointsPerMerchant) return undefined;
    throw new RowError(`A merchant can have at most ${LIMITS.endpointsPerMerchant} endpoints.`);
  }

  // The URL may have changed, in which case a second endpoint would receive every event too.
  const isUnambiguous = unlistedEndpoints.length === 1 && fileUrls.difference(storedUrls).size === 1;
  if (options.update && isUnambiguous && !merchant.hasInvalidRows) return unlisted;
  const updateHint = merchant.hasInvalidRows ? 'correct the invalid rows and add --update' : 'add --update';
  throw new RowError(
    `Conflict: this url is new, and no valid row has the URL of ${unlistedEndpoints.map(({ id }) => id).join(', ')}. ` +
      `If the URL has changed, ${isUnambiguous ? updateHint : 'run `payhook endpoints update ID --url URL`'}. ` +
      'If this is an additional endpoint, add --add-endpoints.',
  );
}

/** Returns the action for the stored `endpoint`. Throws a `RowError` for a conflict that `options` do not resolve. */
export function planUpdate(
  endpoint: Endpoint,
  entry: EndpointEntry,
  credentials: CredentialState,
  options: ConflictOptions,
): EndpointPlan {
  const replacesSecret = !credentials.secret_matches;
  if (replacesSecret) assertNotRotated(endpoint, credentials);
  const replacesBasicAuth = entry.hasBasicAuth && !credentials.basic_auth_matches;
  const changes = {
    ...diffSettings(endpoint, entry),
    ...diffAdvancedSettings(endpoint, entry, credentials.oauth2_secret_matches),
  };
  if (replacesBasicAuth || entry.normalizedUrl !== endpoint.url) changes.url = entry.url;
  // Stored secrets do not follow the URL to another origin.
  if (changes.url) Object.assign(changes, entry.tls && { tls: entry.tls }, entry.oauth2 && { oauth2: entry.oauth2 });

  const changedFields = Object.keys(changes);
  if (!replacesSecret && changedFields.length === 0) return { action: 'exists' };
  if (options.update) return { action: 'updated', endpointId: endpoint.id, changes, replacesSecret };
  if (replacesSecret || replacesBasicAuth) {
    const conflicts = [replacesSecret && 'a different secret', replacesBasicAuth && 'different Basic auth credentials'];
    throw new RowError(
      `Conflict: ${endpoint.id} has ${conflicts.filter(Boolean).join(' and ')}. ` +
        'If the receiver uses the values in the file, add --update.',
    );
  }
  return {
    action: 'exists',
    warning: `The server has other values for ${changedFields.join(', ')}. To overwrite them, add --update.`,
  };
}

/** Reverting a rotation would fail a receiver that has the new secret, and could restore a leaked secret. */
function assertNotRotated({ id, secret_created_at }: Endpoint, credentials: CredentialState): void {
  if (!credentials.isRotated) return;
  throw new RowError(
    `Conflict: the secret of ${id} was rotated in Payhook at ${secret_created_at}, and the file has ` +
      `${credentials.previous_secret_matches ? 'the previous secret' : 'a different one'}. ` +
      '--update does not revert a rotation. Remove the row or, if the receiver must use the secret in the file, run ' +
      `\`payhook endpoints rotate-secret ${id} --secret-file FILE --overlap 0\`.`,
  );
}

/** Returns the settings of `entry` that differ from `endpoint`. An empty cell is never a difference. */
function diffSettings(endpoint: Endpoint, entry: EndpointEntry): EndpointChanges {
  const { events, description } = entry;
  const changes: EndpointChanges = {};
  if (events && new Set(events).symmetricDifference(new Set(endpoint.events)).size > 0) changes.events = events;
  if (description !== undefined && description !== endpoint.description) changes.description = description;
  for (const name of ['enabled', 'paused', 'ordered'] as const)
    if (entry[name] === !endpoint[name]) changes[name] = entry[name];
  return changes;
}
