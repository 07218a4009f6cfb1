// The names and field names in this file are stored in workflow histories, so they cannot be renamed.
import type { DeliveryStatus, StopReason } from '../src/domain/enums.ts';

export const WORKFLOW_TYPE = 'deliverWebhook';
/** Payhook's own signal carries the replay's number. One without a number comes from Temporal's CLI or Web UI. */
export const REPLAY_SIGNAL = 'replay';
/** The database has changed: the endpoint has capacity, or the delivery has no attempt left. */
export const WAKE_SIGNAL = 'wake';
export const STATUS_QUERY = 'status';

export interface ReplayRequest {
  number: number;
}

/** All that a history holds of a delivery: never a payload, a secret, a URL or a response's text. */
export interface DeliverySummary {
  status: DeliveryStatus;
  stop_reason: StopReason | null;
  attempts: number;
  response_code: number | null;
  next_retry_at: string | null;
}

export interface AttemptInput {
  /** The workflow's time. */
  now: number;
  /** How many `replay` signals without a number this run has received. */
  bareReplays: number;
}

export interface AttemptResult {
  state: DeliverySummary;
  /** When to run the activity again, unless a signal comes first. Null if no attempt is left. */
  wakeAt: number | null;
}

/** Both return null if the delivery does not exist. */
export interface Activities {
  /** Makes the delivery's due attempt, if it has one. */
  attempt(input: AttemptInput): Promise<AttemptResult | null>;
  /** Cancels the delivery unless it is terminal. */
  cancel(): Promise<DeliverySummary | null>;
}
