// Converts table rows to validated entries. No message quotes an id, key, secret or URL.

import { endpointRoutes } from '../../contract/endpoints.ts';
import { ID_HINT, ID_PATTERN } from '../../contract/fields.ts';
import { type MerchantChanges, merchantRoutes } from '../../contract/merchants.ts';
import { parseEndpointUrl } from '../../domain/endpoint-url.ts';
import type { Mode } from '../../domain/enums.ts';
import { ValidationError } from '../../domain/errors.ts';
import { splitList } from '../parsers.ts';
import { type AdvancedSettings, parseAdvancedSettings } from './advanced-settings.ts';
import { assertNotCorrupted, assertNotTruncated, RowError, readCell } from './cells.ts';
import type { TableRow } from './table.ts';

const TRUE_PATTERN = /^(yes|y|true|t|1(\.0)?|on|enabled|active)$/i;
const FALSE_PATTERN = /^(no|n|false|f|0(\.0)?|off|disabled|inactive)$/i;

/** Base64 of 24 bytes or more, the minimum for a Standard Webhooks secret, that is not also hexadecimal. */
const BARE_BASE64_PATTERN = /^(?![\da-f]+$)[a-z\d+/]{32,}={0,2}$/i;
const BARE_BASE64_WARNING =
  'secret is base64 without the whsec_ prefix, so Payhook signs with its text, whereas Standard Webhooks libraries ' +
  'decode it. If the receiver uses such a library, add the prefix before the import.';

/** An optional field is undefined if its cell is empty. */
export interface EndpointEntry extends AdvancedSettings {
  url: string;
  /** The URL as the API returns it, without credentials. It identifies the endpoint within its merchant. */
  normalizedUrl: string;
  hasBasicAuth: boolean;
  secret: string;
  events?: string[];
  description?: string;
  enabled?: boolean;
  paused?: boolean;
  ordered?: boolean;
}

export interface ImportEntry {
  merchantId: string;
  name?: string;
  apiKey?: string;
  /** Has the settings whose cells are not empty. */
  notifications?: Pick<MerchantChanges, 'notification_email' | 'language'>;
  endpoint?: EndpointEntry;
}

export type ParsedRow =
  | { rowNumber: number; merchantId: string; entry: ImportEntry; warning?: string; error?: undefined }
  | { rowNumber: number; merchantId?: string; entry?: undefined; error: string };

/** @param verbatim Disables the checks for spreadsheet corruption. */
export function parseRows(table: TableRow[], { verbatim = false } = {}): ParsedRow[] {
  const assertConsistent = createConsistencyChecker();
  return table.map((row) => {
    const { rowNumber } = row;
    let merchantId: string | undefined;
    try {
      if (row.structureError) throw new RowError(row.structureError);
      merchantId = parseMerchantId(row, verbatim);
      assertNotTruncated(row, table);
      if (!verbatim)
        for (const column of ['api_key', 'secret', 'oauth2_client_secret'] as const)
          assertNotCorrupted(column, readCell(row, column));
      const entry = {
        merchantId,
        name: readCell(row, 'merchant_name'),
        apiKey: readCell(row, 'api_key'),
        notifications: parseNotificationSettings(row),
        endpoint: parseEndpoint(row),
      };
      validateAgainstContract(entry);
      assertConsistent(entry, rowNumber);
      const warning = BARE_BASE64_PATTERN.test(entry.endpoint?.secret ?? '') ? BARE_BASE64_WARNING : undefined;
      return { rowNumber, merchantId, entry, warning };
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      return { rowNumber, merchantId, error: error.message };
    }
  });
}

function parseMerchantId(row: TableRow, verbatim: boolean): string {
  // A leading apostrophe marks a cell as text, and is not valid in an id.
  const id = readCell(row, 'merchant_id')?.replace(/^'/, '');
  if (!id) throw new RowError('merchant_id is empty. It is required in every row.');
  if (!verbatim) assertNotCorrupted('merchant_id', id);
  if (!ID_PATTERN.test(id)) throw new RowError(`merchant_id ${ID_HINT}.`);
  return id;
}

function parseNotificationSettings(row: TableRow): ImportEntry['notifications'] {
  const cells = (['notification_email', 'language'] as const)
    .map((column) => [column, readCell(row, column)])
    .filter(([, value]) => value);
  if (cells.length === 0) return undefined;
  const { data, error } = merchantRoutes['PATCH /v1/merchants/{id}'].body.safeParse(Object.fromEntries(cells));
  if (error)
    throw new RowError(
      error.issues[0]?.path[0] === 'language'
        ? 'language must be en or zh-CN.'
        : 'notification_email must be one email address.',
    );
  return data;
}

function parseEndpoint(row: TableRow): EndpointEntry | undefined {
  const url = readCell(row, 'url');
  const secret = readCell(row, 'secret');
  if (!url && secret) throw new RowError('The row has a secret but no url.');
  if (!url) return undefined;
  if (!/^https?:\/\/\S+$/i.test(url)) throw new RowError('url must be one http or https URL.');
  // The server's mode is not known yet, and test mode accepts the most URLs.
  const destination = parseUrl(url, 'test');
  if (!secret)
    throw new RowError('The row has a url but no secret. With a new secret, the receiver would reject every event.');
  if (/[\r\n]/.test(secret)) throw new RowError('secret contains a line break.');
  if (row.isSecretPadded) {
    throw new RowError(
      'secret has leading or trailing whitespace, which Payhook does not store. ' +
        'Remove it here, and from the receiver’s secret if that has it too.',
    );
  }
  return {
    url,
    normalizedUrl: destination.url,
    hasBasicAuth: destination.basicAuth !== undefined,
    secret,
    events: parseEvents(readCell(row, 'events')),
    description: readCell(row, 'description'),
    enabled: parseFlag(row, 'enabled'),
    paused: parseFlag(row, 'paused'),
    ordered: parseFlag(row, 'ordered'),
    ...parseAdvancedSettings(row),
  };
}

/** Applies the server's URL rules for `mode`, except for its address guard, which depends on its settings. */
export function parseUrl(url: string, mode: Mode): ReturnType<typeof parseEndpointUrl> {
  try {
    return parseEndpointUrl(url, mode, () => true);
  } catch (error) {
    throw error instanceof ValidationError ? new RowError(`${error.message}.`) : error;
  }
}

/** Also accepts the array formats of databases, ["a","b"] and {a,b}. */
function parseEvents(value: string | undefined): string[] | undefined {
  if (value === undefined) return undefined;
  const events = [...new Set(splitList(value.toLowerCase().replace(/[[\]{}"']/g, '')))];
  if (events.length === 0) throw new RowError('events is an empty list. Use * for all events.');
  return events;
}

function parseFlag(row: TableRow, column: 'enabled' | 'paused' | 'ordered'): boolean | undefined {
  const value = readCell(row, column);
  if (value === undefined) return undefined;
  if (TRUE_PATTERN.test(value) || FALSE_PATTERN.test(value)) return TRUE_PATTERN.test(value);
  throw new RowError(`${column} must be yes or no, true or false, 1 or 0.`);
}

/** Applies the API's schemas, so that a dry run reports their errors and no merchant is created for an invalid row. */
function validateAgainstContract({ merchantId, name = merchantId, apiKey, endpoint }: ImportEntry): void {
  const { url, secret, description } = endpoint ?? {};
  const error =
    merchantRoutes['POST /v1/merchants'].body.safeParse({ name, api_key: apiKey }).error ??
    (url ? endpointRoutes['POST /v1/webhook_endpoints'].body.safeParse({ url, secret, description }).error : undefined);
  const [issue] = error?.issues ?? [];
  if (issue) throw new RowError(`${issue.path.join('.')} ${issue.message}.`);
}

/** Returns a function that throws a `RowError` if an entry contradicts an earlier one. Duplicates are allowed. */
function createConsistencyChecker(): (entry: ImportEntry, rowNumber: number) => void {
  const firstOccurrences = new Map<string, { value: string; rowNumber: number }>();
  return ({ merchantId, name, apiKey, notifications = {}, endpoint }, rowNumber) => {
    const constraints: [key: string, value: string, conflict: string][] = [
      [`id ${merchantId.toLowerCase()}`, merchantId, 'has this merchant_id in a different letter case'],
    ];
    if (name) constraints.push([`name ${merchantId}`, name, 'has a different name for this merchant']);
    for (const [column, value] of Object.entries(notifications)) {
      constraints.push([`${column} ${merchantId}`, String(value), `has a different ${column} for this merchant`]);
    }
    if (apiKey) constraints.push([`key ${apiKey}`, merchantId, 'assigns this api_key to another merchant']);
    if (endpoint) {
      const {
        url,
        normalizedUrl,
        secret,
        events = ['*'],
        enabled = true,
        paused,
        ordered,
        filter,
        tls,
        oauth2,
      } = endpoint;
      const { username, password } = new URL(url);
      const settings = JSON.stringify([
        secret,
        username,
        password,
        events.toSorted(),
        enabled,
        paused,
        ordered,
        filter,
        tls,
        oauth2,
      ]);
      constraints.push([
        `url ${merchantId} ${normalizedUrl}`,
        settings,
        'has this url with a different secret or settings',
      ]);
    }
    for (const [key, value, conflict] of constraints) {
      const first = firstOccurrences.get(key);
      if (first && first.value !== value) throw new RowError(`Row ${first.rowNumber} ${conflict}.`);
    }
    for (const [key, value] of constraints) firstOccurrences.getOrInsert(key, { value, rowNumber });
  };
}
