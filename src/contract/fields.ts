// Schemas shared by several routes. The builders' return types are inferred, since the API's types derive from them.
import { z } from 'zod';
import { LIMITS } from '../domain/limits.ts';

export const ID_PATTERN = /^[A-Za-z0-9_-]{1,128}$/;
export const ID_HINT = 'must be 1 to 128 of the characters A-Z, a-z, 0-9, _ and -';

export const id = z.string().trim().regex(ID_PATTERN, ID_HINT);

/** PostgreSQL cannot store NUL, and UTF-8 cannot encode an unpaired surrogate. */
export const isStorable = (value: string): boolean => !/[\0\p{Surrogate}]/u.test(value);

export const buildTextSchema = (maxLength: number) =>
  z
    .string()
    .trim()
    .max(maxLength, { error: `must be at most ${maxLength} characters`, abort: true })
    .refine(isStorable, 'must not contain NUL or an unpaired surrogate');

export const buildNonEmptyTextSchema = (maxLength: number) => buildTextSchema(maxLength).min(1, 'must not be empty');

export const eventTypeName = buildNonEmptyTextSchema(128).toLowerCase();

/** Accepts one of `names`, ignoring letter case and surrounding whitespace. */
export const buildEnumSchema = <const Names extends readonly [string, ...string[]]>(names: Names) =>
  z
    .string()
    .meta({ enum: [...names] })
    .transform((value) => names.find((name) => name.toLowerCase() === value.trim().toLowerCase()) ?? value)
    .pipe(z.enum(names));

/** A query parameter that is a comma-separated list. `error` describes a valid one. */
export const buildQueryListSchema = <Item extends z.ZodType<unknown, string>>(item: Item, error: string) =>
  z.string().transform((value, context) => {
    const results = value.split(',').map((part) => item.safeParse(part));
    if (results.length > LIMITS.pageSize || results.some(({ success }) => !success)) context.addIssue(error);
    return results.map(({ data }) => data as z.output<Item>);
  });

/** The client passes a boolean, which arrives as text. */
export const queryBoolean = z
  .preprocess((value: boolean | string) => value, buildEnumSchema(['true', 'false']))
  .transform((value) => value === 'true');

const TIMESTAMP_ERROR = 'must be an ISO 8601 time with an offset, such as 2027-01-04T10:30:00Z, from 1970 to 9999';

/** Converts ISO 8601 variants to RFC 3339. An unescaped "+" in a query string is decoded as a space. */
const normalizeTimestamp = (value: string) =>
  value
    .toUpperCase()
    .replace(/^(\d{4}-\d\d-\d\d) /, '$1T')
    .replace(/(T\d\d:\d\d)(?=[Z+ -])/, '$1:00')
    .replace(/(T[\d:.]+) ?([+ -])(\d\d):?(\d\d)?$/, (_, time, sign, hours, minutes = '00') => {
      return `${time}${sign === '-' ? '-' : '+'}${hours}:${minutes}`;
    });

/** A timestamp in a request, parsed to Unix milliseconds. */
export const timestampInput = z
  .string()
  .trim()
  .max(64, TIMESTAMP_ERROR)
  .meta({ format: 'date-time' })
  .transform(normalizeTimestamp)
  .pipe(z.iso.datetime({ offset: true, error: TIMESTAMP_ERROR }))
  .transform(Date.parse)
  .refine((timeMs) => timeMs >= 0 && timeMs < Date.UTC(10000, 0), TIMESTAMP_ERROR);

/** A timestamp in a response. */
export const timestamp = z.string().meta({ format: 'date-time' });

const formatRangeError = (min: number, max: number) => `must be an integer from ${min} to ${max}`;

export function buildIntegerSchema(min: number, max: number) {
  const error = formatRangeError(min, max);
  return z.int(error).min(min, error).max(max, error);
}

export function buildQueryIntegerSchema(min: number, max: number) {
  const error = formatRangeError(min, max);
  return z.coerce.number<number>(error).int(error).min(min, error).max(max, error);
}

/** Rejects an array or object of more than `maxCount` entries before `schema` validates them. */
export const limitEntryCount = <Schema extends z.ZodType>(maxCount: number, schema: Schema) =>
  z.preprocess((value: z.input<Schema>, context) => {
    if (typeof value === 'object' && Object.keys(value ?? {}).length > maxCount) {
      context.addIssue({ code: 'custom', message: `must have at most ${maxCount} entries`, params: { limit: true } });
    }
    return value;
  }, schema);

/** Use instead of `.nullable()` on a named schema, which the OpenAPI generator would apply to the component itself. */
export const allowNull = <Schema extends z.ZodType>(schema: Schema) => z.union([schema, z.null()]);

const pageLimit = buildQueryIntegerSchema(1, LIMITS.pageSize);

const buildCursorSchema = (pattern: RegExp) =>
  z
    .string()
    .regex(pattern, 'must be a next_cursor from an earlier page')
    .optional()
    .describe('The `next_cursor` of the previous page.');

export const PageQuery = z.strictObject({
  limit: pageLimit.default(50).describe(`The maximum number of items, up to ${LIMITS.pageSize}.`),
  cursor: buildCursorSchema(/^[0-9a-hjkmnp-tv-z]{26}$/),
});

/** For lists defined by the settings. A partial allow-list or catalogue would mislead, so there is no default limit. */
export const SettingsPageQuery = z.strictObject({
  limit: pageLimit.optional().describe(`The maximum number of items, up to ${LIMITS.pageSize}. Defaults to all.`),
  cursor: buildCursorSchema(/^[1-9]\d{0,8}$/),
});

const searchKey = buildNonEmptyTextSchema(LIMITS.searchKeyLength).optional();

const eventFilterFields = {
  event_id: id.optional(),
  // Not validated against the catalogue, since a stored event's type may have been removed from it.
  event_type: eventTypeName.refine((name) => !name.includes('*'), 'must be one event type, not a pattern').optional(),
  since: timestampInput.optional().describe('Created at or after this time. Must not be after `until`.'),
  until: timestampInput.optional().describe('Created before this time.'),
  payment_id: searchKey.describe('The `payment_id` in the event’s data.'),
  merchant_order_id: searchKey.describe('The `merchant_order_id` in the event’s data.'),
  search: searchKey.describe('An event id, a `payment_id` or a `merchant_order_id`.'),
};

/** The filters that the event list, its export and the delivery lists share. */
export const EventFilterQuery = z
  .strictObject(eventFilterFields)
  .refine(({ since, until }) => since === undefined || until === undefined || since <= until, {
    path: ['since'],
    error: 'must not be after until',
    when: ({ issues }) => issues.length === 0,
  });

export const buildPageSchema = <Item extends z.ZodType>(schemaId: string, item: Item) =>
  z
    .object({ data: z.array(item), next_cursor: z.string().nullable().describe('Null on the last page.') })
    .meta({ id: schemaId });

const ErrorDetail = z
  .object({
    code: z.string().describe('A stable identifier of the error type.'),
    message: z.string(),
    param: z.string().nullable().describe('The field, parameter or header that caused the error.'),
  })
  .meta({ id: 'ErrorDetail' });

export const ErrorBody = z.object({ error: ErrorDetail }).meta({ id: 'Error' });
export type ErrorBody = z.infer<typeof ErrorBody>;
