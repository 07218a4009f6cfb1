import { isUtf8 } from 'node:buffer';
import type { Request } from 'express';
import getRawBody from 'raw-body';
import { z } from 'zod';
import { ID_PATTERN } from '../contract/fields.ts';
import type { RouteName } from '../contract/index.ts';
import type { Route } from '../contract/route.ts';
import { NotFoundError, ValidationError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { ApiError, createTooLargeError } from './api-error.ts';
import { type BodyKind, type EventSource, formatFieldName, parseJson } from './json.ts';

/** A request that has arrived completely, and whose body is not parsed yet. */
export interface ReceivedInput {
  params: Request['params'];
  query: unknown;
  idempotencyKey: string | undefined;
  bodyKind: BodyKind;
  bodyBuffer: Buffer;
}

export interface RequestInput extends ReceivedInput {
  body: unknown;
  bodyText: string;
  eventSources: EventSource[];
}

const BODY_KINDS: Partial<Record<RouteName, BodyKind>> = {
  'POST /v1/events': 'event',
  'POST /v1/events/batch': 'batch',
  'POST /v1/sample_events': 'sample',
};
const EMPTY_SCHEMA = z.strictObject({});
const MAX_IDEMPOTENCY_KEY_LENGTH = 255;
const utf8Decoder = new TextDecoder();

export const isReadRequest = ({ method }: Request): boolean => method === 'GET' || method === 'HEAD';

/** Validates a request's path, query and headers against `route`, and waits for its body. */
export async function receiveInput(request: Request, name: RouteName, route: Route): Promise<ReceivedInput> {
  const { params, method } = request;
  if (Object.values(params).some((param) => !ID_PATTERN.test(String(param)))) throw new NotFoundError('id');
  const query = parseInput(route.query ?? EMPTY_SCHEMA, request.query);

  const idempotencyKey = method === 'POST' ? request.get('Idempotency-Key') : undefined;
  if (idempotencyKey !== undefined && (idempotencyKey === '' || idempotencyKey.length > MAX_IDEMPOTENCY_KEY_LENGTH)) {
    throw new ValidationError('Idempotency-Key', `must be 1 to ${MAX_IDEMPOTENCY_KEY_LENGTH} characters`);
  }
  const bodyKind = BODY_KINDS[name] ?? 'plain';
  const limitBytes = bodyKind === 'batch' ? LIMITS.batchBytes : LIMITS.eventBytes;
  const bodyBuffer = isReadRequest(request) ? Buffer.alloc(0) : await readBody(request, limitBytes);
  return { params, query, idempotencyKey, bodyKind, bodyBuffer };
}

/** Parses the body as JSON, whatever its `Content-Type`, and validates it against `route`. An empty body is `{}`. */
export function parseBody(input: ReceivedInput, route: Route): RequestInput {
  if (!isUtf8(input.bodyBuffer)) throw new ApiError(400, 'invalid_json', 'The body is not valid UTF-8.');
  const bodyText = utf8Decoder.decode(input.bodyBuffer).trimEnd() || '{}';
  const { value, eventSources } = parseJson(bodyText, input.bodyKind);
  return { ...input, body: parseInput(route.body ?? EMPTY_SCHEMA, value), bodyText, eventSources };
}

async function readBody(request: Request, limitBytes: number): Promise<Buffer> {
  if ((request.get('Content-Encoding') ?? 'identity').toLowerCase() !== 'identity') {
    throw new ApiError(415, 'unsupported_encoding', 'Send the body uncompressed.', 'Content-Encoding');
  }
  return getRawBody(request, { limit: limitBytes, length: request.get('Content-Length') }).catch((error) => {
    throw error.status === 413
      ? createTooLargeError('The body', limitBytes)
      : new ApiError(400, 'invalid_request', 'The body is incomplete.');
  });
}

/** Returns the parsed `input`, or throws an error that names the first invalid field. */
function parseInput(schema: z.ZodType, input: unknown): unknown {
  const result = schema.safeParse(input);
  if (result.success) return result.data;

  // A misspelt field explains a missing one, so it is reported first.
  const issues = result.error.issues.flatMap(unwrapNullable);
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as z.core.$ZodIssue);
  if (issue.code === 'unrecognized_keys') {
    throw new ValidationError(
      formatFieldName([...issue.path, String(issue.keys[0]).slice(0, 128)]),
      'is not a known field',
    );
  }
  if (issue.path.length === 0) throw new ApiError(400, 'invalid_request', 'The body must be a JSON object.');

  const value = issue.path.reduce((parent, key) => (parent as Record<PropertyKey, unknown>)[key], input);
  const code = issue.code === 'custom' && issue.params?.limit ? 'limit_exceeded' : undefined;
  throw new ValidationError(
    formatFieldName(issue.path),
    value === undefined ? 'is required' : describeIssue(issue),
    code,
  );
}

/** Replaces the issue of a nullable object or array by those of its content, which name the field. */
function unwrapNullable(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union' || issue.message.startsWith('must')) return [issue];
  return issue.errors[0]?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.message.startsWith('must')) return issue.message;
  if (issue.code === 'invalid_type') return `must be of the type ${issue.expected}`;
  return issue.code === 'invalid_value' ? `must be one of ${issue.values.join(', ')}` : `is invalid: ${issue.message}`;
}
