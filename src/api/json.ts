import { type JSONPath, printParseErrorCode, visit } from 'jsonc-parser';
import { LimitExceededError, ValidationError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { parseDecimal } from '../domain/payload-filter.ts';
import { ApiError, createTooLargeError } from './api-error.ts';

/** What a body contains: no event, one event, one sample event, or an array of events in one field. */
export type BodyKind = 'plain' | 'event' | 'sample' | 'batch';

/** The JSON source text of an event's `data`, and of its indexed fields, which may be numbers of any precision. */
export interface EventSource {
  data?: string;
  payment_id?: string;
  merchant_order_id?: string;
}

export interface JsonBody {
  /** Each object or array inside an event is empty here. */
  value: unknown;
  /** In the order of the events. */
  eventSources: EventSource[];
}

/** An object or array whose end has not been scanned yet. */
interface Container {
  offset: number;
  /** The name of the property that is being scanned. Undefined in an array. */
  key?: string;
}

/** Far above the five fields of a valid event, so that an unknown field is normally reported by name. */
const MAX_FIELD_COUNT = 64 * LIMITS.batchEvents;

export const formatFieldName = (path: readonly PropertyKey[]): string =>
  path
    .map((part, index) => (typeof part === 'number' ? `[${part}]` : `${index > 0 ? '.' : ''}${String(part)}`))
    .join('');

/** A filter's value would otherwise be rounded without notice. */
function assertExact(value: number, source: string, getPath: () => JSONPath): void {
  if (String(value) === source || parseDecimal(value)?.eq(source)) return;
  throw new ValidationError(
    formatFieldName(getPath()).slice(0, 128),
    'is a number that JSON parsers round. Send it as a string',
  );
}

/**
 * Parses a request body. A scan checks its syntax and limits before any value is built. An event's `data` stays source
 * text, because its parsed form can take over 20 times the memory.
 */
export function parseJson(text: string, kind: BodyKind): JsonBody {
  const eventDepth = kind === 'batch' ? 2 : 0;
  const containers: Container[] = [];
  const eventSources: EventSource[] = [];
  /** `text` up to `copiedLength`, without the content of the containers inside events. */
  let reducedText = '';
  let copiedLength = 0;
  let outerValueCount = 0;
  let fieldCount = 0;

  function assertEventSize(size: number, getPath: () => JSONPath): void {
    if (size <= LIMITS.eventBytes) return;
    const field = formatFieldName(getPath().slice(0, eventDepth)).slice(0, 128);
    throw createTooLargeError(field, LIMITS.eventBytes, field);
  }

  function onValueStart(offset: number, getPath: () => JSONPath): void {
    const depth = containers.length - eventDepth;
    // Only the body, its array and the events may be at this depth.
    if (depth <= 0 && ++outerValueCount > LIMITS.batchEvents + eventDepth) {
      const problem = `must be the only field, with at most ${LIMITS.batchEvents} events`;
      throw new ValidationError('events', problem, 'limit_exceeded');
    }
    if (depth === 1 && kind === 'batch' && ++fieldCount > MAX_FIELD_COUNT) {
      throw new LimitExceededError(`events has more than ${MAX_FIELD_COUNT} fields outside of data`, 'events');
    }
    // A character is at least one byte, so this rejects an oversized event before its end.
    const event = containers[eventDepth];
    if (event) assertEventSize(offset - event.offset, getPath);

    // Of duplicate keys the last one applies, as in `JSON.parse`.
    if (depth < 0) eventSources.length = 0;
    else if (depth === 0) eventSources.push({});
    else if (depth === 1 && event?.key === 'data') eventSources[eventSources.length - 1] = {};
  }

  function onValueEnd(start: number, end: number): void {
    const depth = containers.length - eventDepth;
    if (depth > 2 || containers[eventDepth]?.key !== 'data') return;
    const key = depth === 1 ? 'data' : containers.at(-1)?.key;
    if (depth === 1 || key === 'payment_id' || key === 'merchant_order_id') {
      (eventSources.at(-1) as EventSource)[key as keyof EventSource] = text.slice(start, end);
    }
  }

  function onContainerStart(
    offset: number,
    _length: number,
    _line: number,
    _column: number,
    getPath: () => JSONPath,
  ): void {
    if (containers.length - eventDepth >= LIMITS.jsonDepth) {
      const field = formatFieldName(getPath().slice(0, eventDepth + 1)).slice(0, 128);
      throw new ValidationError(field, `is nested more than ${LIMITS.jsonDepth} levels deep`, 'limit_exceeded');
    }
    onValueStart(offset, getPath);
    containers.push({ offset, key: undefined });
  }

  function onContainerEnd(offset: number): void {
    const start = (containers.pop() as Container).offset;
    const depth = containers.length - eventDepth;
    onValueEnd(start, offset + 1);
    if (depth === 0 && kind === 'batch') {
      const getPath = () => [containers[0]?.key ?? 0, eventSources.length - 1];
      assertEventSize(Buffer.byteLength(text.slice(start, offset + 1)), getPath);
    } else if (depth === 1 && kind !== 'plain') {
      reducedText += text.slice(copiedLength, start + 1);
      copiedLength = offset;
    }
  }

  visit(
    text,
    {
      onObjectBegin: onContainerStart,
      onArrayBegin: onContainerStart,
      onObjectEnd: onContainerEnd,
      onArrayEnd: onContainerEnd,
      onObjectProperty(name) {
        (containers.at(-1) as Container).key = name;
      },
      onLiteralValue(value, offset, length, _line, _column, getPath) {
        if (kind === 'plain' && typeof value === 'number')
          assertExact(value, text.slice(offset, offset + length), getPath);
        onValueStart(offset, getPath);
        onValueEnd(offset, offset + length);
      },
      // The message has a position and quotes nothing, since the body may contain a secret.
      onError(code, _offset, _length, line, column) {
        const detail = `${printParseErrorCode(code)} at line ${line + 1}, column ${column + 1}`;
        throw new ApiError(400, 'invalid_json', `The body is not valid JSON: ${detail}.`);
      },
    },
    { disallowComments: true },
  );
  return { value: JSON.parse(reducedText + text.slice(copiedLength)), eventSources };
}
