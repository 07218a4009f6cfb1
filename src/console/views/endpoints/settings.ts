// Converts between an endpoint and the editor's fields.
import type { Endpoint, FilterCondition } from '../../../client/index.ts';
import type { EndpointChanges } from '../../../contract/endpoints.ts';
import type { FilterOperator } from '../../../domain/enums.ts';
import type { FormValues } from '../../ui/form.tsx';

export interface ConditionRow {
  key: number;
  path: string;
  op: FilterOperator;
  text: string;
  /** Set until the row is edited, so that a value keeps its JSON type. */
  stored?: FilterCondition;
}

export const toConditionRows = (filter: Endpoint['filter'] = null): ConditionRow[] =>
  (filter ?? []).map((stored, key) => ({
    key,
    path: stored.path,
    op: stored.op,
    text: [stored.value].flat().map(String).join(', '),
    stored,
  }));

const LITERALS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);

/** A number stays text, which keeps its digits. */
function parseValue(text: string): string | boolean | null {
  const literal = LITERALS.get(text.trim().toLowerCase());
  return literal === undefined ? text.trim() : literal;
}

export function toCondition({ path, op, text, stored }: ConditionRow): FilterCondition {
  const value =
    op === 'in'
      ? text
          .split(/[,，]/)
          .filter((item) => item.trim())
          .map(parseValue)
      : op === 'prefix'
        ? text.trim()
        : parseValue(text);
  return stored ?? { path: path.trim(), op, value };
}

/** Returns the fields `<group>.<name>` by name, or undefined if all are empty. */
function readGroup(values: FormValues, group: string): Record<string, string> | undefined {
  const entries = Object.entries(values).flatMap(([name, value]) =>
    name.startsWith(`${group}.`) && value ? [[name.slice(group.length + 1), value]] : [],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export type EndpointSettings = EndpointChanges & { url: string };

export function readSettings(
  values: FormValues,
  lists: Pick<EndpointChanges, 'events' | 'headers' | 'filter'>,
): EndpointSettings {
  return {
    ...lists,
    url: values.url ?? '',
    description: values.description ?? '',
    ordered: values.ordered !== undefined,
    max_concurrency: values.max_concurrency ? Number(values.max_concurrency) : undefined,
    rate_limit: values.rate_limit ? Number(values.rate_limit) : null,
    basic_auth: values.basic_auth ? false : undefined,
    tls: values.remove_tls ? null : readGroup(values, 'tls'),
    oauth2: values.remove_oauth2 ? null : (readGroup(values, 'oauth2') as EndpointChanges['oauth2']),
  };
}

/** Returns what the editor submits for `endpoint` if nothing is changed. */
function toUnchangedSettings(endpoint: Endpoint): Record<string, unknown> {
  return {
    ...endpoint,
    basic_auth: undefined,
    filter: endpoint.filter ?? [],
    headers: Object.fromEntries(endpoint.headers.map((name) => [name, true])),
    tls: undefined,
    oauth2: endpoint.oauth2
      ? Object.fromEntries(Object.entries(endpoint.oauth2).filter(([, value]) => value))
      : undefined,
  };
}

const isEqual = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Returns only what the user has changed, so that another's change of a different field survives. */
export function diffSettings(opened: Endpoint, settings: EndpointSettings): EndpointChanges {
  const unchanged = toUnchangedSettings(opened);
  return Object.fromEntries(
    Object.entries(settings).filter(([name, value]) => value !== undefined && !isEqual(value, unchanged[name])),
  );
}

/** Whether someone else has changed one of the fields of `changes` since the editor was opened. */
export const hasConflict = (opened: Endpoint, latest: Endpoint, changes: EndpointChanges): boolean =>
  (Object.keys(changes) as (keyof Endpoint)[]).some((name) => !isEqual(opened[name], latest[name]));

/** Returns what saving the typed `url` would do to the write-only values of `endpoint`. */
export function describeUrlChange(
  url: string,
  endpoint: Endpoint,
): { isOriginChanged: boolean; dropsBasicAuth: boolean } {
  try {
    const { origin, href, username } = new URL(url);
    return {
      isOriginChanged: origin !== new URL(endpoint.url).origin,
      dropsBasicAuth: href !== endpoint.url && username === '',
    };
  } catch {
    return { isOriginChanged: true, dropsBasicAuth: true };
  }
}
