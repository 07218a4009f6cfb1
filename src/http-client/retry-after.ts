/** The three date formats of RFC 9110: IMF-fixdate, RFC 850 and asctime. */
const HTTP_DATE_FORMATS = [
  /^[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT$/i,
  /^[A-Z][a-z]+, \d\d-[A-Z][a-z]{2}-\d\d \d\d:\d\d:\d\d GMT$/i,
  /^[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}$/i,
];

/**
 * Returns the delay in milliseconds from `nowMs` that the `Retry-After` header `values` request. Returns undefined if
 * the header is absent, malformed, or repeated with different values.
 */
export function parseRetryAfter(values: string[], nowMs: number): number | undefined {
  const [value, conflictingValue] = new Set(values);
  if (value === undefined || conflictingValue !== undefined) return undefined;
  if (/^\d+$/.test(value)) return Math.min(Number(value) * 1000, Number.MAX_SAFE_INTEGER);
  // Date.parse alone would accept "-3" as a date, and would parse a date without a zone as local time.
  if (!HTTP_DATE_FORMATS.some((format) => format.test(value))) return undefined;
  const timestampMs = Date.parse(value.replace(/( GMT)?$/i, ' GMT'));
  return Number.isNaN(timestampMs) ? undefined : Math.max(0, timestampMs - nowMs);
}
