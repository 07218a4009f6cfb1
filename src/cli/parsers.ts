// Parsers for command-line values. Commander prefixes an `InvalidArgumentError` with the option and its value.

import { InvalidArgumentError } from 'commander';
import type { FilterCondition } from '../client/index.ts';
import { parseDuration } from '../domain/duration.ts';
import { UsageError } from './errors.ts';

const DAY_MS = 86_400_000;
const DATE_PATTERN = /^\d{4}-\d\d-\d\d$/;
const TIMESTAMP_PATTERN = /^\d{4}-\d\d-\d\d[T ]\d\d:.*(Z|[+-]\d\d(:?\d\d)?)$/i;

/** Rejects a blank value, so that an unset shell variable cannot mean "all merchants" or "no filter". */
export function parseNonBlank(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It must not be empty.');
  return value.trim();
}

export function parsePositiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value.trim())) throw new InvalidArgumentError('It must be a positive integer.');
  return Number(value);
}

export const appendValue = (value: string, previousValues: string[] = []): string[] => [...previousValues, value];

export const splitList = (value: string): string[] => value.split(/[\s,;|]+/).filter(Boolean);

/** Splits `text` at the first `separator`, and trims both parts. Returns undefined if it has no `separator`. */
export function splitOnce(text: string, separator: string): [string, string] | undefined {
  const index = text.indexOf(separator);
  return index < 0 ? undefined : [text.slice(0, index).trim(), text.slice(index + separator.length).trim()];
}

/** Adds a `Name: value` header to `headers`. Its errors are `UsageError`s, since the value may be a secret. */
export function appendHeader(line: string, headers: Record<string, string> = {}): Record<string, string> {
  const [name, value] = splitOnce(line, ':') ?? [];
  if (!name || value === undefined) throw new UsageError('--header must have the form "Name: value".');
  if (Object.keys(headers).some((existingName) => existingName.toLowerCase() === name.toLowerCase())) {
    throw new UsageError(`--header "${name}" is repeated. Combine its values in one --header.`);
  }
  return { ...headers, [name]: value };
}

function parseDurationMs(value: string): number {
  try {
    return parseDuration(value, { allowZero: true });
  } catch (error) {
    throw new InvalidArgumentError(`It ${(error as RangeError).message}.`);
  }
}

/** Rounds up, because 0 has a meaning of its own: `--overlap 0` revokes the previous secret. */
export const parseDurationSeconds = (value: string): number => Math.ceil(parseDurationMs(value) / 1000);

/** Converts a duration before now, a date (00:00 UTC) or a timestamp with an offset to a timestamp for the API. */
export function parseTime(value: string): string {
  const text = value.trim();
  if (DATE_PATTERN.test(text)) return parseDate(text).toISOString();
  if (TIMESTAMP_PATTERN.test(text)) return text;
  const duration = text.replace(/\s+ago$/i, '');
  if (/^(0|[\d.]+ *[a-z]+)$/i.test(duration)) return new Date(Date.now() - parseDurationMs(duration)).toISOString();
  throw new InvalidArgumentError(
    'It must be a duration (2h), a date (2027-01-04) or a time with an offset (2027-01-04T10:30Z).',
  );
}

/** As `parseTime`, for the exclusive end of a range: a date converts to 00:00 UTC of the next day. */
export function parseEndTime(value: string): string {
  const text = value.trim();
  return DATE_PATTERN.test(text) ? new Date(parseDate(text).getTime() + DAY_MS).toISOString() : parseTime(text);
}

function parseDate(text: string): Date {
  const date = new Date(text);
  // `Date` converts February 30 to a day in March.
  if (!date.toJSON()?.startsWith(text)) throw new InvalidArgumentError('It is not a valid date (YYYY-MM-DD).');
  return date;
}

/** Accepts a port (`3000`), a URL without a scheme (`localhost:3000/webhooks`) or a complete URL. */
export function parseHandlerUrl(value: string): URL {
  const text = value.trim().replace(/^:?(\d+)(?=$|\/)/, 'localhost:$1');
  const url = text.includes('://') ? text : `http://${text}`;
  if (/^https?:\/\/[^/]/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new InvalidArgumentError('It must be an http or https URL, such as localhost:3000/webhooks.');
}

/** Keeps the text of each number, so that the server sees the digits that were typed. */
export function parseFilter(json: string): FilterCondition[] {
  try {
    return JSON.parse(json, (_, value, context?: { source?: string }) =>
      typeof value === 'number'
        ? (JSON as typeof JSON & { rawJSON(text: string): unknown }).rawJSON(context?.source as string)
        : value,
    );
  } catch {
    throw new InvalidArgumentError('It must be JSON, such as [{"path":"amount","op":"gte","value":"1000"}].');
  }
}
