import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Attempt, Delivery } from '../domain/delivery.ts';
import { ATTEMPT_ERROR_CODES } from '../domain/enums.ts';

export interface DatabaseGauges {
  isWritable: boolean;
  /** Undefined if the database could not be read. */
  backlog?: {
    queuedCount: number;
    ageMs: number;
    retryingCount: number;
    overdueCount: number;
    blockedCount: number;
    isPaused: boolean;
  };
}

export interface Metrics {
  eventsAccepted: Counter;
  workflowStarts: Counter;
  eagerFallbacks: Counter;
  dispatchErrors: Counter;
  requestDuration: Histogram<'route' | 'status'>;
  /** `delivery` is its state before `attempt`. */
  observeAttempt(attempt: Attempt, delivery: Delivery): void;
  /** `isWorkerUp` is null in a process without a worker. */
  scrape(gauges: DatabaseGauges & { isWorkerUp: boolean | null }): Promise<{ contentType: string; text: string }>;
}

const OUTCOMES = ['success', 'client_error', 'server_error', ...ATTEMPT_ERROR_CODES] as const;

function getOutcomeLabel({ error_code, response_code }: Attempt): (typeof OUTCOMES)[number] {
  const statusClass = Math.floor((response_code ?? 0) / 100);
  return error_code ?? (statusClass === 2 ? 'success' : statusClass === 4 ? 'client_error' : 'server_error');
}

/** Never negative, although the duration may start on another machine's clock. */
const toSeconds = (durationMs: number): number => Math.max(0, durationMs) / 1000;

/** Every label comes from a closed set: none names a merchant, an endpoint or an event. */
export function createMetrics(): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, prefix: 'payhook_', eventLoopMonitoringPrecision: 100 });
  // Prometheus's linter rejects these gauges, which are named like counters. Each also exists without the suffix.
  for (const kind of ['handles', 'requests', 'resources']) {
    registry.removeSingleMetric(`payhook_nodejs_active_${kind}_total`);
  }
  const defineMetric = (name: string, help: string) => ({ name: `payhook_${name}`, help, registers: [registry] });

  const attempts = new Counter({ ...defineMetric('attempts_total', 'Attempts, by outcome.'), labelNames: ['outcome'] });
  // A rate needs the series to exist before its first increase.
  for (const outcome of OUTCOMES) attempts.inc({ outcome }, 0);
  const responseTime = new Histogram({
    ...defineMetric('response_seconds', 'From the start of an attempt to its status line or its failure.'),
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 4, 5, 10],
  });
  const firstAttemptDelay = new Histogram({
    ...defineMetric(
      'first_attempt_delay_seconds',
      'From accepting an event to the start of a delivery’s first attempt.',
    ),
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, 600, 3600],
  });
  const databaseUp = new Gauge(defineMetric('store_up', '1 if this scrape could read the database.'));
  const databaseWritable = new Gauge(defineMetric('store_writable', '1 if this scrape could write to the database.'));
  const workerUp = new Gauge(defineMetric('worker_up', '1 if this process’s worker is running and reaches Temporal.'));
  const backlogSize = new Gauge(defineMetric('backlog_size', 'Deliveries whose attempt is due or in flight.'));
  const backlogAge = new Gauge(defineMetric('backlog_age_seconds', 'How long the oldest of them has waited.'));
  const retrying = new Gauge(defineMetric('deliveries_retrying', 'Deliveries in the status RETRYING.'));
  const overdue = new Gauge(defineMetric('retries_overdue', 'RETRYING deliveries over a minute past next_retry_at.'));
  const blocked = new Gauge(
    defineMetric('deliveries_blocked', 'Deliveries that wait for another on an ordered endpoint.'),
  );
  const paused = new Gauge(defineMetric('paused', '1 while sending is paused for the installation.'));

  return {
    requestDuration: new Histogram({
      ...defineMetric('http_request_duration_seconds', 'From the start of an HTTP request to the end of its response.'),
      labelNames: ['route', 'status'],
      buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
    }),
    eventsAccepted: new Counter(defineMetric('events_accepted_total', 'New events that were published.')),
    workflowStarts: new Counter(defineMetric('workflow_starts_total', 'Workflows started for new deliveries.')),
    eagerFallbacks: new Counter(
      defineMetric('eager_start_fallbacks_total', 'Starts that went through the task queue.'),
    ),
    dispatchErrors: new Counter(
      defineMetric('dispatch_errors_total', 'Starts and signals that failed and will be retried.'),
    ),

    observeAttempt(attempt, delivery) {
      attempts.inc({ outcome: getOutcomeLabel(attempt) });
      responseTime.observe(toSeconds(attempt.response_time_ms));
      if (attempt.number === 1 && delivery.cycle_number === 1) {
        firstAttemptDelay.observe(toSeconds(attempt.at - delivery.created_at));
      }
    },

    async scrape({ backlog, isWritable, isWorkerUp }) {
      databaseUp.set(backlog ? 1 : 0);
      databaseWritable.set(Number(isWritable));
      if (isWorkerUp === null) workerUp.remove();
      else workerUp.set(Number(isWorkerUp));
      if (backlog) {
        backlogSize.set(backlog.queuedCount);
        backlogAge.set(toSeconds(backlog.ageMs));
        retrying.set(backlog.retryingCount);
        overdue.set(backlog.overdueCount);
        blocked.set(backlog.blockedCount);
        paused.set(Number(backlog.isPaused));
      }
      return { contentType: registry.contentType, text: await registry.metrics() };
    },
  };
}
