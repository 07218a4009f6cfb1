import { language } from '../state/preferences.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** The placeholder for a null value. */
export const EMPTY_VALUE = '–';

export const formatCount = (value: number): string => value.toLocaleString(language.value);

export const formatPercent = (ratio: number | null): string =>
  ratio === null ? EMPTY_VALUE : ratio.toLocaleString(language.value, { style: 'percent', maximumFractionDigits: 1 });

export const formatMilliseconds = (value: number | null): string =>
  value === null ? EMPTY_VALUE : `${formatCount(value)} ms`;

const formatDate = (time: string, options: Intl.DateTimeFormatOptions) =>
  new Date(time).toLocaleString(language.value, { month: 'short', day: 'numeric', hourCycle: 'h23', ...options });

export const formatDateTime = (time: string): string => formatDate(time, { hour: '2-digit', minute: '2-digit' });

export function formatTimestamp(time: string): string {
  const year = new Date(time).getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
  return formatDate(time, { year, hour: '2-digit', minute: '2-digit', second: '2-digit' });
}

const UNITS = [
  ['day', DAY_MS],
  ['hour', HOUR_MS],
  ['minute', MINUTE_MS],
] as const;

export function formatRelativeTime(time: string, nowMs: number): string {
  const offsetMs = Date.parse(time) - nowMs;
  const [unit, unitMs] = UNITS.find(([, unitMs]) => Math.abs(offsetMs) >= unitMs) ?? ['second', 1000];
  return new Intl.RelativeTimeFormat(language.value).format(Math.round(offsetMs / unitMs), unit);
}

/** Formats `time` as the value of a `datetime-local` input, in the browser's time zone. */
export function toLocalInput(time: string | number | undefined): string {
  const date = new Date(time ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}

export const fromLocalInput = (value: string | undefined): string | undefined =>
  value ? new Date(value).toISOString() : undefined;

/** As `fromLocalInput`, for the end of a range, which includes the whole of the minute that was entered. */
export const fromLocalEndInput = (value: string | undefined): string | undefined =>
  value ? new Date(new Date(value).getTime() + MINUTE_MS - 1).toISOString() : undefined;
