import ms, { type StringValue } from 'ms';

const DAYS_PER_MONTH = 30;
const MONTH_UNIT = /^(mos?|mons?|mths?|months?)$/i;

export interface DurationOptions {
  allowZero?: boolean;
  max?: StringValue;
  monthsPlausible?: boolean;
}

/**
 * Parses a number and a unit (`500ms`, `2.5 s`, `15m`, `15min`, `72h`, `30 days`) and returns whole milliseconds.
 * There is no unit for months, and an upper-case `M` is always rejected, since it means months in many tools.
 *
 * @param options.allowZero Accepts zero, with or without a unit. By default the minimum is 1 ms.
 * @param options.max The longest accepted duration, such as `'60s'`. The default is `'3650d'`.
 * @param options.monthsPlausible Also rejects a lower-case `m`. Set it where people count in months, as for a retention
 *   period. By default `m` means minutes.
 * @throws RangeError whose message is a predicate (`must be …`), so that the caller can prefix a setting or flag name.
 */
export function parseDuration(text: string, options: DurationOptions = {}): number {
  const { allowZero = false, max = '3650d', monthsPlausible = false } = options;
  const trimmed = text.trim();
  if (allowZero && trimmed === '0') return 0;

  const [, amount = '', unit = ''] = /^(\d*\.?\d+) *([a-z]+)$/i.exec(trimmed) ?? [];
  const monthsAsDays = `${Math.round(Number(amount) * DAYS_PER_MONTH)}d`;
  if (unit === 'M' || (unit === 'm' && monthsPlausible)) {
    throw new RangeError(
      `must not use the ambiguous unit "${unit}" in "${trimmed}": write ${monthsAsDays} for months or ${amount}min for minutes`,
    );
  }
  if (MONTH_UNIT.test(unit))
    throw new RangeError(`must be in days, not months: write ${monthsAsDays} for "${trimmed}"`);

  const durationMs = unit ? Math.round(ms(trimmed as StringValue)) : Number.NaN;
  const minMs = allowZero ? 0 : 1;
  if (durationMs >= minMs && durationMs <= ms(max)) return durationMs;
  throw new RangeError(
    `must be a duration from ${minMs}ms to ${max} in the units ms, s, min, h or d, not "${trimmed}"`,
  );
}
