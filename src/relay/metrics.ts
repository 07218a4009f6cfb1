import { createServer, type Server } from 'node:http';
import type pg from 'pg';
import { Counter, Gauge, Registry } from 'prom-client';
import { readOutboxGauges } from './outbox-table.ts';

/** Returns a server for `GET /metrics`. The metrics are counts alone, so it needs no key. */
export function createRelayMetrics(pool: pg.Pool): { server: Server; published: Counter } {
  const registry = new Registry();
  const defineMetric = (name: string, help: string) => ({ name: `payhook_relay_${name}`, help, registers: [registry] });
  const lag = new Gauge(defineMetric('lag_seconds', 'The age of the oldest row that waits to be published.'));
  const rejected = new Gauge(defineMetric('rejected_rows', 'Rows whose error column is set.'));
  const sourceUp = new Gauge(defineMetric('source_up', '1 if this scrape could read the outbox table.'));
  const published = new Counter(defineMetric('published_total', 'Rows that this process has published and deleted.'));

  const server = createServer(async (request, response) => {
    if (request.url !== '/metrics') return void response.writeHead(404).end();
    const gauges = await readOutboxGauges(pool).catch(() => undefined);
    sourceUp.set(gauges ? 1 : 0);
    if (gauges) {
      lag.set(gauges.lagSeconds);
      rejected.set(gauges.rejectedCount);
    }
    response.setHeader('Content-Type', registry.contentType).end(await registry.metrics());
  });
  return { server, published };
}
