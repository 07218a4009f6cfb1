import {
  type AttemptErrorCode,
  type AttemptTrigger,
  type DeliveryStatus,
  isNonTerminal,
  type StopReason,
} from './enums.ts';
import type { AttemptOutcome, RetryCycle } from './retry-policy.ts';

// Stored entities have the field names of their columns. Times are Unix milliseconds.

/** One event for one endpoint. Its id is also the id of its workflow. */
export interface Delivery {
  id: string;
  merchant_id: string;
  endpoint_id: string;
  event_id: string;
  event_type: string;
  status: DeliveryStatus;
  stop_reason: StopReason | null;
  attempts: number;
  last_attempt_at: number | null;
  next_retry_at: number | null;
  response_code: number | null;
  response_time_ms: number | null;
  /** When the first attempt that got a 2xx was sent. */
  delivered_at: number | null;
  /** When the delivery first became FAILED or SKIPPED after its last attempt. */
  stopped_at: number | null;
  cycle_number: number;
  /** Set while the status is RETRYING. */
  retry_cycle: RetryCycle | null;
  /** A replay is pending while this exceeds `replays_completed`. */
  replays_requested: number;
  replays_completed: number;
  replay_requested_at: number | null;
  /** The external replay signals that `replays_requested` already includes. */
  external_replay_state: ExternalReplayCount | null;
  /** The recovery that requested the pending replay. */
  recovery_id: string | null;
  /** The `stop_reason` of the previous cycle, which a withdrawn replay restores. */
  previous_stop_reason: StopReason | null;
  /** Set while the delivery has an attempt pending or in flight on an ordered endpoint. */
  ordering_key: string | null;
  /** 1 while it waits for another delivery with its `ordering_key`. It then has no outbox entry and no workflow. */
  is_blocked: 0 | 1;
  /** 1 once a workflow has run for it. */
  has_workflow: 0 | 1;
  created_at: number;
}

/** How many `replay` signals a workflow run has received from Temporal's CLI or Web UI. */
export interface ExternalReplayCount {
  runId: string;
  count: number;
}

/** One POST in a delivery's attempt log. */
export interface Attempt {
  delivery_id: string;
  number: number;
  trigger: AttemptTrigger;
  at: number;
  response_code: number | null;
  response_time_ms: number;
  response_body: string | null;
  is_body_truncated: 0 | 1;
  error_code: AttemptErrorCode | null;
  error_message: string | null;
  /** The endpoint's `url_version` when the POST was sent. Null for an attempt from schema version 1. */
  url_version: number | null;
  /** The owner token of the attempt's lease, which identifies a repeated record. */
  owner_token: string | null;
}

/** A POST that has been sent, with what its record needs to know of the delivery at the attempt's beginning. */
export interface CompletedAttempt {
  attempt: Attempt & { owner_token: string };
  outcome: AttemptOutcome;
  cycleNumber: number;
  /** The replays that were requested before the attempt began, and that it therefore satisfies. */
  replaysRequested: number;
  /** The dispatcher sent the POST itself, so the delivery needs a workflow if it has an attempt left. */
  isDirect: boolean;
}

/** An endpoint's outbox entries are dispatched by ascending priority value, then by delivery id. */
export const OUTBOX_PRIORITY = {
  /** Tests, replays and cancellations: a person is waiting for the result. */
  urgent: 0,
  normal: 1,
  /** Recoveries, and replays by Temporal signal. */
  bulk: 2,
  /** Signals that only let a sleeping workflow complete. */
  cleanup: 3,
} as const;
export type OutboxPriority = (typeof OUTBOX_PRIORITY)[keyof typeof OUTBOX_PRIORITY];

/** Tells the dispatcher to start or signal a delivery's workflow. It stays until an attempt has been recorded. */
export interface OutboxEntry {
  priority: OutboxPriority;
  /** 1 if a workflow may be asleep and need a signal. A first start never sets it: that workflow needs none. */
  may_have_workflow: 0 | 1;
  queued_at: number;
  /** The entry is not dispatched before this time. It is set after a failed start or signal. */
  available_at: number;
}

/** One of an endpoint's `max_concurrency` slots. */
export interface Lease {
  /** Null while the slot is reserved for the delivery's next attempt, which has not begun. */
  owner_token: string | null;
  expires_at: number;
}

/** The fields of a new delivery that transitions change. */
export const INITIAL_PROGRESS = {
  status: 'PENDING',
  stop_reason: null,
  attempts: 0,
  last_attempt_at: null,
  next_retry_at: null,
  response_code: null,
  response_time_ms: null,
  delivered_at: null,
  stopped_at: null,
  cycle_number: 1,
  retry_cycle: null,
  replays_requested: 0,
  replays_completed: 0,
  replay_requested_at: null,
  external_replay_state: null,
  recovery_id: null,
  previous_stop_reason: null,
  ordering_key: null,
  is_blocked: 0,
  has_workflow: 0,
} as const satisfies Partial<Delivery>;

type ReplayCounters = Pick<Delivery, 'replays_requested' | 'replays_completed'>;

export const hasPendingReplay = (delivery: ReplayCounters): boolean =>
  delivery.replays_requested > delivery.replays_completed;

/** Whether an attempt is due now or will be later. */
export const hasPendingAttempt = (delivery: (ReplayCounters & Pick<Delivery, 'status'>) | null): boolean =>
  delivery !== null && (isNonTerminal(delivery) || hasPendingReplay(delivery));

/** How long a lease outlasts the work that it covers: a start or signal, or a POST and its record. */
const LEASE_MARGIN_MS = 10_000;

export const computeLeaseExpiry = (workDeadline: number): number => Math.ceil(workDeadline + LEASE_MARGIN_MS);

export const isLeaseActive = (lease: Lease | null, now: number): boolean => lease !== null && lease.expires_at > now;

/** Whether an attempt holds `lease`, so that a POST may be in flight. */
export const isAttemptInFlight = (lease: Lease | null, now: number): boolean =>
  isLeaseActive(lease, now) && lease?.owner_token !== null;

/** Returns the trigger of the attempt that is due at `now`, or undefined if none is. */
export function getDueTrigger(delivery: Delivery, now: number): AttemptTrigger | undefined {
  const isScheduledAttemptDue = isNonTerminal(delivery) && (delivery.next_retry_at ?? 0) <= now;
  const isReplayCycleStart = delivery.status === 'PENDING' && delivery.cycle_number > 1;
  // A scheduled attempt that is due also satisfies a replay. An extra attempt would be followed by it at once.
  if (hasPendingReplay(delivery) && (isReplayCycleStart || !isScheduledAttemptDue)) return 'replay';
  return isScheduledAttemptDue ? 'scheduled' : undefined;
}

/** Whether the next attempt can be sent directly: it is the first of a delivery or of a recovery's new retry cycle. */
export const isFirstAttempt = ({
  delivery,
  outboxEntry,
}: {
  delivery: Delivery | null;
  outboxEntry: OutboxEntry | null;
}): boolean =>
  delivery?.status === 'PENDING' &&
  (delivery.recovery_id !== null || (delivery.attempts === 0 && delivery.replays_requested === 0)) &&
  outboxEntry?.may_have_workflow === 0;
