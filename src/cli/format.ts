import type { Delivery } from '../client/index.ts';

export const escapeCodeUnit = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Replaces control characters with JSON escapes, so a line of JSON stays valid and keeps its value. */
export const escapeControlCharacters = (text: string): string =>
  text.replace(/[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu, escapeCodeUnit);

/** Indents `json` token by token, because parsing it would change numbers such as 10.10. */
export function indentJson(json: string): string {
  let depth = 0;
  const startLine = (level: number): string => `\n${'  '.repeat(level)}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|[{[]\s*[}\]]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return token + startLine(++depth);
    if (token === '}' || token === ']') return startLine(--depth) + token;
    if (token === ',') return token + startLine(depth);
    return token === ':' ? ': ' : token.trim();
  });
}

/** Removes the fractional seconds from an API timestamp. `--since` accepts the result. */
export const formatTime = (timestamp: string | null): string | undefined => timestamp?.replace(/\.\d+Z$/, 'Z');

export const formatCount = (count: number, singular: string, plural = `${singular}s`): string =>
  `${count} ${count === 1 ? singular : plural}`;

export const formatDeliveryStatus = ({ status, stop_reason }: Delivery): string =>
  stop_reason ? `${status} (${stop_reason})` : status;

export const formatLastResponse = ({ response_code, response_time_ms }: Delivery): string | undefined =>
  response_code === null ? undefined : `${response_code} in ${response_time_ms} ms`;
