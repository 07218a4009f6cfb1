import { UsageError } from '../errors.ts';
import { splitOnce } from '../parsers.ts';

export interface Capture {
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
  /** Whether whitespace was removed from the end of `body`. Editors add it, and Payhook never sends any. */
  hasTrailingWhitespace: boolean;
}

interface RawCapture {
  headers: [name: string, value: unknown][];
  body: string;
}

/** Parses a captured request. `headerOverrides` take precedence over the headers in `text`. */
export function parseCapture(text: string, headerOverrides: Record<string, string>): Capture {
  const { headers, body } = parseJsonCapture(text) ?? parseHttpCapture(text);
  const entries = [...headers, ...Object.entries(headerOverrides)].map(([name, value]) => [
    name.toLowerCase(),
    String(value),
  ]);
  return { headers: Object.fromEntries(entries), body: body.trimEnd(), hasTrailingWhitespace: body !== body.trimEnd() };
}

/** Parses `{"headers": {…}, "body": …}`, the format of `listen --json` and of many loggers. */
function parseJsonCapture(text: string): RawCapture | undefined {
  try {
    const { headers, body } = JSON.parse(text);
    if (!headers || !body) return undefined;
    return { headers: Object.entries(headers), body: typeof body === 'string' ? body : JSON.stringify(body) };
  } catch {
    return undefined;
  }
}

/** Parses optional header lines and a body. `curl -v` and proxies prefix header lines with `<` or `>`. */
function parseHttpCapture(text: string): RawCapture {
  const bodyIndex = text.search(/^[ \t]*\{/m);
  if (bodyIndex < 0) throw new UsageError('The request has no body: no line begins with "{".');
  const lines = text.slice(0, bodyIndex).split(/[\r\n]+/);
  const headers = lines
    .map((line) => splitOnce(line.replace(/^\s*[<>]/, ''), ':'))
    .filter((entry) => entry !== undefined);
  return { headers, body: text.slice(bodyIndex).trimStart() };
}
