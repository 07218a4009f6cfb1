// Detects and reverses the changes that frameworks and loggers commonly make to a request body.
import { visit } from 'jsonc-parser';
import { escapeCodeUnit } from '../format.ts';

const JSON_STRING = /"(?:[^"\\]|\\.)*"/;
const STRING_OR_WHITESPACE = new RegExp(`(${JSON_STRING.source})|\\s+`, 'g');
const STRING_OR_SEPARATOR = new RegExp(`(${JSON_STRING.source})|[,:]`, 'g');
const ENVELOPE = /^\{"id":"([\w-]+)","event_id":"\1","type":"[^"\\]+","occurred_at":"[\d-]+T[\d:]+\.\d{3}Z","data":\{/;
const EXCERPT_RADIUS = 20;

/** Returns whether the fields before `data` have the exact format in which Payhook serializes them. */
export const hasIntactEnvelope = (body: string): boolean => ENVELOPE.test(body);

/** Returns the top-level `event_id`, even if the rest of `body` is not valid JSON. */
export function findEventId(body: string): string | undefined {
  let eventId: string | undefined;
  visit(body, {
    onLiteralValue(value, _offset, _length, _line, _column, getPath) {
      if (getPath().join('.') === 'event_id') eventId = String(value);
    },
  });
  return eventId;
}

const removeWhitespace = (json: string): string => json.replace(STRING_OR_WHITESPACE, '$1');

const removeOptionalEscapes = (json: string): string =>
  json.replace(/\\(?:u(?!00[01]|0022|005c)([\da-f]{4})|(\/)|.)/gi, (sequence, hex, slash) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (slash ?? sequence),
  );

/** Applies `transform` to the value of `data`, whose format the publisher determines. */
const transformData = (body: string, transform: (data: string) => string): string =>
  body.replace(/("data":)(.*)/s, (_, key, data) => key + transform(data));

const addSeparatorSpaces = (json: string): string =>
  json.replace(STRING_OR_SEPARATOR, (token, stringLiteral) => stringLiteral ?? `${token} `);

const escapeNonAscii = (json: string): string => json.replace(/[^ -~]/g, escapeCodeUnit);

/** The default JSON formats of Python and PHP, which are lost when a receiver in another language re-serializes. */
const PUBLISHER_FORMATTERS = [
  (data: string): string => escapeNonAscii(addSeparatorSpaces(data)),
  (data: string): string => escapeNonAscii(data.replaceAll('/', '\\/')),
];

/** Returns the bodies from which `body` may derive, each with a description of the change. */
export const listCandidateBodies = (body: string): [candidate: string, change: string][] => [
  [body.replaceAll('\r\n', '\n'), 'its line endings were changed'],
  [removeWhitespace(body), 'whitespace was added'],
  [removeOptionalEscapes(body), 'characters such as / or é were escaped'],
  [removeOptionalEscapes(removeWhitespace(body)), 'whitespace was added, and characters such as / or é were escaped'],
  [Buffer.from(body, 'latin1').toString(), 'its UTF-8 was decoded as Latin-1'],
  ...PUBLISHER_FORMATTERS.map((formatData): [string, string] => [
    transformData(removeWhitespace(body), formatData),
    'the publisher’s spaces or escapes in data were removed',
  ]),
];

export function describeFirstDifference(body: string, originalBody: string): string {
  let index = 0;
  while (index < body.length && body[index] === originalBody[index]) index++;
  const getExcerpt = (text: string): string =>
    text.slice(Math.max(0, index - EXCERPT_RADIUS), index + EXCERPT_RADIUS).replace(/\r?\n/g, '\\n');
  return `At character ${index + 1}, Payhook sent \`${getExcerpt(originalBody)}\` and the capture has \`${getExcerpt(body)}\`.`;
}
