import type { ViolationKind } from './check.ts';
import { isSuccessCode, type Observations } from './observations.ts';
import type { RunResult } from './run.ts';

const COLUMN_LABELS = { sqlite: 'SQLite, one worker', postgres: 'PostgreSQL, two workers' };
const EXAMPLES_PER_KIND = 5;

const VIOLATION_LABELS: Record<ViolationKind, string> = {
  lost: 'Lost',
  stranded: 'Stranded',
  misreported: 'Misreported',
  lostSuccess: 'Lost 2xx',
  duplicatePost: 'Duplicate POSTs',
  concurrencyExceeded: 'Concurrency exceeded',
  droppedReplay: 'Dropped replays',
  wronglyConsumedAttempt: 'Wrongly consumed attempts',
  unexpectedResponse: 'Unexpected API responses',
  unexpectedExit: 'Unexpected exits',
};

function computePercentBeforeLastFault({ posts, faults }: Observations): number {
  const lastStartedAt = Math.max(...faults.map((fault) => fault.startedAt));
  return Math.floor((100 * posts.filter((post) => post.receivedAt < lastStartedAt).length) / posts.length);
}

/** Returns the values of one column, by row label. */
function summarizeRun(result: RunResult): Record<string, number> {
  const { observations, violations } = result;
  const { posts, deliveries } = observations;
  const distinctAttempts = new Set(posts.map((post) => `${post.deliveryId} ${post.attemptNumber}`));
  const violationCounts = Object.entries(VIOLATION_LABELS).map(([kind, label]) => [
    `**${label}**`,
    violations.filter((violation) => violation.kind === kind).length,
  ]);
  return {
    Faults: observations.faults.length,
    'Restarts after Payhook exited': observations.exits.filter((exit) => !exit.isInjected).length,
    'Events accepted': observations.acceptedEvents.length,
    'Replays accepted': observations.acceptedReplays.length,
    'POSTs received': posts.length,
    'POSTs before the last fault, %': computePercentBeforeLastFault(observations),
    'POSTs that got a malformed 2xx': posts.filter((post) => post.isMalformed && isSuccessCode(post.statusCode)).length,
    'POSTs that reached `max_concurrency`': result.postsAtLimitCount,
    'POSTs with an exemption': result.affectedPostCount,
    'POSTs that repeated an attempt number': posts.length - distinctAttempts.size,
    '`SUCCESS`': deliveries.filter(({ status }) => status === 'SUCCESS').length,
    '`FAILED`': deliveries.filter(({ status }) => status === 'FAILED').length,
    ...Object.fromEntries(violationCounts),
    Seconds: result.durationSeconds,
  };
}

/** Returns a Markdown table with one column per run. The rows in bold must be 0. */
export function formatResultTable(results: RunResult[]): string {
  const summaries = results.map(summarizeRun);
  const rows = [
    ['', ...results.map(({ database }) => COLUMN_LABELS[database])],
    ['---', ...results.map(() => '---:')],
    ...Object.keys(summaries[0]).map((label) => [label, ...summaries.map((row) => row[label].toLocaleString('en'))]),
  ];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Returns one line for each of the first violations of each kind. */
export function formatViolations({ database, violations }: RunResult): string[] {
  return [...Map.groupBy(violations, ({ kind }) => kind).values()]
    .flatMap((group) => group.slice(0, EXAMPLES_PER_KIND))
    .map(({ kind, message }) => `${database}, ${VIOLATION_LABELS[kind]}: ${message}`);
}
