import type { Endpoint } from '../../domain/endpoint.ts';
import type { WithJson } from '../tables.ts';

export type EndpointRow = WithJson<Endpoint, 'events' | 'payload_filter' | 'recent_attempts' | 'last_failure'>;

/** A URL that an endpoint had before. Attempts refer to it by version, so deleting an endpoint updates none. */
export interface PreviousUrlRow {
  endpoint_id: string;
  url_version: number;
  url: string;
  replaced_at: number;
}

export interface HourlyStatsRow {
  endpoint_id: string;
  hour: number;
  successes: number;
  failures: number;
  total_ms: number;
}

export interface EndpointTables {
  endpoints: EndpointRow;
  endpoint_previous_urls: PreviousUrlRow;
  endpoint_hourly_stats: HourlyStatsRow;
}
