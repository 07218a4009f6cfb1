// Maps the headings of a file to the import's columns.
import { UsageError } from '../errors.ts';

const COLUMN_ALIASES = {
  merchant_id: [],
  merchant_name: ['name'],
  notification_email: [],
  language: [],
  api_key: ['merchant_api_key'],
  url: ['endpoint_url', 'webhook_url'],
  secret: ['signing_secret', 'webhook_secret', 'endpoint_secret'],
  events: ['event_types'],
  description: [],
  enabled: ['active'],
  paused: [],
  ordered: [],
  filter: [],
  tls_client_certificate: ['client_certificate'],
  tls_client_key: ['client_key'],
  tls_ca_certificate: ['ca_certificate'],
  oauth2_token_url: [],
  oauth2_client_id: [],
  oauth2_client_secret: [],
  oauth2_scope: [],
  oauth2_audience: [],
} satisfies Record<string, string[]>;

export type Column = keyof typeof COLUMN_ALIASES;
const COLUMNS = Object.keys(COLUMN_ALIASES) as Column[];

/** Ignoring such a heading could lose a key, enable a disabled endpoint, or subscribe an endpoint to all events. */
const SIGNIFICANT_HEADING =
  /key|token|secret|auth|header|url|hook|event|subscri|topic|abled|activ|status|state|pause|delet|revok|filter|cert|tls/;

export interface ColumnOptions {
  column?: string[];
  ignoreColumn?: string[];
}

/** Returns the column of `heading`: null if `--ignore-column` names it, and undefined if it is unknown. */
export type ColumnResolver = (heading: string) => Column | null | undefined;

/** Makes `Merchant ID`, `merchantId` and `merchant_id` equal. */
const normalizeHeading = (heading: string): string => heading.toLowerCase().replace(/[^\p{Letter}\p{Number}]/gu, '');

export function createColumnResolver({ column: mappings = [], ignoreColumn = [] }: ColumnOptions): ColumnResolver {
  const overrides = new Map<string, Column | null>();
  function addOverride(heading: string, column: Column | null): void {
    if (overrides.getOrInsert(normalizeHeading(heading), column) === column) return;
    throw new UsageError(`--column and --ignore-column map the heading "${heading}" more than once.`);
  }
  for (const mapping of mappings) {
    const [, heading = '', columnName = ''] = /^(.+)=([^=]+)$/.exec(mapping) ?? [];
    const column = COLUMNS.find((candidate) => normalizeHeading(candidate) === normalizeHeading(columnName));
    if (!column)
      throw new UsageError(`--column ${mapping}: expected "Heading=column", with one of ${COLUMNS.join(', ')}.`);
    addOverride(heading, column);
  }
  for (const heading of ignoreColumn) addOverride(heading, null);

  const defaults = COLUMNS.flatMap((column) =>
    [column, ...COLUMN_ALIASES[column]].map((heading) => [normalizeHeading(heading), column] as const),
  );
  const columnsByHeading = new Map([...defaults, ...overrides]);
  return (heading) => columnsByHeading.get(normalizeHeading(heading));
}

/** Throws a `UsageError` if an unknown heading appears significant, or if two headings map to one column. */
export function validateHeadings(headings: string[], resolveColumn: ColumnResolver): void {
  const unknownHeadings = headings.filter(
    (heading) => resolveColumn(heading) === undefined && SIGNIFICANT_HEADING.test(normalizeHeading(heading)),
  );
  if (unknownHeadings.length > 0) {
    throw new UsageError(
      `Unknown headings that may affect delivery: ${unknownHeadings.map((heading) => `"${heading}"`).join(', ')}. ` +
        `For each, add --ignore-column "Heading", or --column "Heading=column" with one of ${COLUMNS.join(', ')}.`,
    );
  }
  const columns = headings.map(resolveColumn);
  const duplicate = columns.find((column, index) => column && columns.indexOf(column) !== index);
  if (duplicate) throw new UsageError(`Two headings map to ${duplicate}. Remove one, or add --ignore-column.`);
}
