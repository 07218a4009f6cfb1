const STATUS_LINE = /^HTTP\/1\.[01] \d{3}( [\t -~\x80-\xff]*)?\r\n$/;
const FIELD_LINE = /^[\w!#$%&'*+.^`|~-]+:[\t -~\x80-\xff]*\r\n$/;
const REPAIRABLE_FIELD_LINE = /^([\w!#$%&'*+.^`|~-]+)[\t ]*:(.*)$/s;
const INVALID_VALUE_CHARACTERS = /[^ -~\x80-\xff]/g;

/** Fields that determine where the body ends. */
const FRAMING_FIELD = /^(content-length|transfer-encoding):/i;
const VALID_FRAMING_LINE = /^(content-length:[\t ]*\d{1,15} *|transfer-encoding:[\t ]*([\w-]+, *)*[\w-]+ *)\r\n$/i;

function isWellFormedHead(statusLine: string, fieldLines: string[]): boolean {
  const framingLines = fieldLines.filter((line) => FRAMING_FIELD.test(line));
  return (
    STATUS_LINE.test(statusLine) &&
    fieldLines.every((line) => FIELD_LINE.test(line)) &&
    framingLines.length <= 1 &&
    framingLines.every((line) => VALID_FRAMING_LINE.test(line))
  );
}

/** Returns the one framing line that `fields` imply, or '' if the body has to be read until the connection closes. */
function buildFramingLine(fields: [name: string, value: string][]): string {
  const getValues = (fieldName: string): string[] =>
    fields
      .filter(([name]) => name.toLowerCase() === fieldName)
      .flatMap(([, value]) => value.split(',').map((item) => item.trim().toLowerCase()));

  if (getValues('transfer-encoding').includes('chunked')) return 'Transfer-Encoding: chunked\r\n';
  const [length = '', conflictingLength] = new Set(getValues('content-length'));
  return /^\d{1,15}$/.test(length) && conflictingLength === undefined ? `Content-Length: ${length}\r\n` : '';
}

/**
 * Returns a response head that a strict HTTP parser accepts. `lines` are the status line, the field lines and the
 * empty line, each with its line terminator, decoded as Latin-1.
 *
 * A well-formed head is returned unchanged. In any other, invalid characters become spaces and unparsable lines are
 * dropped. It also gets `Connection: close`, because the end of its body cannot be trusted.
 */
export function repairResponseHead(status: number, lines: string[]): string {
  const fieldLines = lines.slice(1, -1);
  if (lines.at(-1) === '\r\n' && isWellFormedHead(lines[0] ?? '', fieldLines)) return lines.join('');

  const fields = fieldLines.flatMap((line): [string, string][] => {
    const [, name, value = ''] = REPAIRABLE_FIELD_LINE.exec(line) ?? [];
    return name ? [[name, value.replace(INVALID_VALUE_CHARACTERS, ' ')]] : [];
  });
  const otherLines = fields.map(([name, value]) => `${name}:${value}\r\n`).filter((line) => !FRAMING_FIELD.test(line));
  return `HTTP/1.1 ${status} \r\nConnection: close\r\n${buildFramingLine(fields)}${otherLines.join('')}\r\n`;
}
