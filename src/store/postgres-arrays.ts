// Array parameters. `pg` encodes them too, but buffers as hexadecimal text, and strings with several copies of each.
import pg from 'pg';

const NULL_LENGTH = -1;

function encodeIntegers(...integers: number[]): Buffer {
  const bytes = Buffer.allocUnsafe(4 * integers.length);
  for (const [index, integer] of integers.entries()) bytes.writeInt32BE(integer, 4 * index);
  return bytes;
}

/** Returns a `bytea[]` in the binary format that PostgreSQL's `array_recv` reads. */
function encodeBuffers(buffers: (Buffer | null)[]): Buffer {
  const [dimensionCount, hasNull, lowerBound] = [1, Number(buffers.includes(null)), 1];
  return Buffer.concat([
    encodeIntegers(dimensionCount, hasNull, pg.types.builtins.BYTEA, buffers.length, lowerBound),
    ...buffers.flatMap((buffer) => (buffer ? [encodeIntegers(buffer.length), buffer] : encodeIntegers(NULL_LENGTH))),
  ]);
}

/** Returns `parameter` encoded if it is an array that `pg` would encode slowly, and otherwise unchanged. */
export function encodeArray(parameter: unknown): unknown {
  if (!Array.isArray(parameter)) return parameter;
  if (parameter.some(Buffer.isBuffer)) return encodeBuffers(parameter);
  // An array literal differs from JSON only in its brackets and its escapes.
  const json = JSON.stringify(parameter);
  return json.includes('\\') ? parameter : `{${json.slice(1, -1)}}`;
}
