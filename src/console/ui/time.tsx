import { signal } from '@preact/signals';
import { EMPTY_VALUE, formatRelativeTime, formatTimestamp } from '../text/format.ts';

const tickCount = signal(0);
setInterval(() => tickCount.value++, 1000);

export function Time({ at }: { at: string | null }) {
  if (at === null) return <>{EMPTY_VALUE}</>;
  return (
    <time dateTime={at} title={at}>
      {formatTimestamp(at)}
    </time>
  );
}

/** Displays `at` relative to the current time, as in "in 5 minutes". Re-renders every second. */
export function RelativeTime({ at }: { at: string }) {
  void tickCount.value;
  return (
    <time dateTime={at} title={formatTimestamp(at)}>
      {formatRelativeTime(at, Date.now())}
    </time>
  );
}
