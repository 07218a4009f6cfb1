import { Check, Clock, X } from 'lucide-preact';
import type { Attempt, Delivery } from '../../../client/index.ts';
import { formatMilliseconds } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { RelativeTime, Time } from '../../ui/time.tsx';
import { isSuccessCode, ResponseCode } from '../badges.tsx';

/** Returns the localized cause of a failed attempt and how to fix it, or undefined for a 2xx. */
export function explainFailure({
  error,
  response_code: code,
}: Pick<Attempt, 'error' | 'response_code'>): string | undefined {
  if (error) return getText().attemptErrors[error.code];
  if (code === null || isSuccessCode(code)) return undefined;
  const { serverError, clientError, ...hintsByCode } = getText().responseCodeHints;
  return (hintsByCode as Record<number, string>)[code] ?? (code >= 500 ? serverError : clientError);
}

export function AttemptErrorDetail({ error }: Pick<Attempt, 'error'>) {
  if (!error) return null;
  return (
    <p class="error-detail" lang="en">
      <code>{error.code}</code> {error.message}
    </p>
  );
}

export function AttemptResult({ attempt, open }: { attempt: Attempt; open: boolean }) {
  const text = getText().delivery;
  const explanation = explainFailure(attempt);
  return (
    <>
      {explanation && <p>{explanation}</p>}
      <AttemptErrorDetail error={attempt.error} />
      {attempt.response_body && (
        <details open={open}>
          <summary>{attempt.response_body_truncated ? text.responseBodyTruncated : text.responseBody}</summary>
          <CodeBlock>{attempt.response_body}</CodeBlock>
        </details>
      )}
    </>
  );
}

interface TimelineProps {
  delivery: Delivery & { attempt_log: Attempt[] };
  isReplayPending: boolean;
}

/** Lists the next scheduled attempt, then the attempt log in reverse chronological order. */
export function Timeline({ delivery, isReplayPending }: TimelineProps) {
  const text = getText().delivery;
  const { status, next_retry_at, attempt_log } = delivery;
  return (
    <ol class="timeline">
      {next_retry_at ? (
        <TimelinePlaceholder title={text.nextRetry} at={next_retry_at} />
      ) : status === 'PENDING' ? (
        <TimelinePlaceholder title={text.queued} />
      ) : (
        attempt_log.length === 0 && <TimelinePlaceholder title={text.noAttempts} />
      )}
      {isReplayPending && <TimelinePlaceholder title={text.replayPending} />}
      {[...attempt_log].reverse().map((attempt, index) => {
        const isSuccess = isSuccessCode(attempt.response_code);
        return (
          <li key={attempt.number}>
            <span class={`timeline-marker ${isSuccess ? 'success' : 'error'}`}>{isSuccess ? <Check /> : <X />}</span>
            <header>
              <h3>{text.attempt(attempt.number)}</h3>
              {attempt.response_code !== null && <ResponseCode code={attempt.response_code} />}
              {attempt.trigger === 'replay' && <span class="badge neutral">{text.replayBadge}</span>}
              <span>{formatMilliseconds(attempt.response_time_ms)}</span>
              <Time at={attempt.at} />
            </header>
            <p class="hint">{attempt.url === null ? text.urlUnavailable : <code>POST {attempt.url}</code>}</p>
            <AttemptResult attempt={attempt} open={index === 0} />
          </li>
        );
      })}
    </ol>
  );
}

function TimelinePlaceholder({ title, at }: { title: string; at?: string }) {
  return (
    <li>
      <span class="timeline-marker neutral">
        <Clock />
      </span>
      <header>
        <h3>{title}</h3>
        {at && (
          <>
            <span>
              <RelativeTime at={at} />
            </span>
            <Time at={at} />
          </>
        )}
      </header>
    </li>
  );
}
