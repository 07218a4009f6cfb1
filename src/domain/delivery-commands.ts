// The inputs and outputs of `transitionDelivery`.
import type { Alert } from './built-in-event-types.ts';
import type {
  Attempt,
  CompletedAttempt,
  Delivery,
  ExternalReplayCount,
  Lease,
  OutboxEntry,
  OutboxPriority,
} from './delivery.ts';
import type { EndpointStatus } from './endpoint.ts';
import type { AttemptTrigger } from './enums.ts';
import type { RetryPolicy } from './retry-policy.ts';

/** All that is stored under one delivery id. An entry or lease can outlive an erased delivery. */
export interface DeliveryState {
  delivery: Delivery | null;
  outboxEntry: OutboxEntry | null;
  lease: Lease | null;
}

export type DeliveryIdentity = Pick<
  Delivery,
  'id' | 'merchant_id' | 'endpoint_id' | 'event_id' | 'event_type' | 'created_at'
>;

/** What a workflow passes to its attempt. */
export interface WorkflowInput {
  /** Temporal's time. A timer that has fired makes its retry due, even on a worker whose clock is behind. */
  time: number;
  externalReplays: ExternalReplayCount;
}

export type DeliveryCommand =
  | { type: 'create'; identity: DeliveryIdentity; priority: OutboxPriority }
  /** The dispatcher reserves a slot before it starts or signals the workflow. */
  | { type: 'claim' }
  /** The dispatcher found no workflow to signal or, with `retryAt`, its call to Temporal failed. */
  | { type: 'releaseClaim'; retryAt?: number }
  | {
      type: 'beginAttempt';
      ownerToken: string;
      /** When the endpoint's limits admit the POST. Null if the endpoint or this process has no capacity. */
      sendAt: number | null;
      timeoutMs: number;
      /** Null for a direct attempt. */
      workflow: WorkflowInput | null;
    }
  /** An infrastructure error prevented the POST. Temporal retries the activity. */
  | { type: 'abandonAttempt'; ownerToken: string }
  | ({ type: 'recordAttempt' } & CompletedAttempt)
  | { type: 'requestReplay'; priority: OutboxPriority; recoveryId?: string }
  /** The recovery was cancelled. Its replay is undone, unless that is in flight or was also requested otherwise. */
  | { type: 'withdrawReplay'; recoveryId: string }
  /** `source` is `workflow` if the workflow itself was cancelled, and so needs no signal. */
  | { type: 'cancel'; source: 'api' | 'workflow' }
  /** A person terminated the workflow in Temporal. */
  | { type: 'terminate'; terminatedAt: number }
  /** Ends a delivery that its disabled or deleted endpoint will not receive. */
  | { type: 'skip' }
  | { type: 'erase' }
  /** Applies a change of the endpoint's `ordered` setting, as every other command also does. */
  | { type: 'updateOrderingKey' }
  /** The delivery is, or is not, the head of the deliveries with its ordering key. */
  | { type: 'unblock' | 'block' };

export type Command<Type> = Extract<DeliveryCommand, { type: Type }>;

export type Effect =
  /** The new outbox entry or lease is part of the transition's state. */
  | { type: 'enqueue' | 'dequeue' | 'setLease' | 'releaseLease' }
  | { type: 'sendRequest'; trigger: AttemptTrigger; sendAt: number }
  | { type: 'logAttempt'; attempt: Attempt }
  | { type: 'countRecoveryReplay'; recoveryId: string; isDelivered: boolean }
  /** Another delivery with this ordering key may have become the head. */
  | { type: 'selectHead'; orderingKey: string }
  | { type: 'emitAlert'; alert: Alert };

export interface TransitionContext {
  now: number;
  /** In [0, 1), for the jitter of a retry delay. */
  random: number;
  /** The policy of a new retry cycle. */
  policy: RetryPolicy;
  endpointStatus: EndpointStatus;
  /** The event's ordering key if the endpoint is ordered, and otherwise null. */
  orderingKey: string | null;
  /** When the last pause of the installation or the endpoint ended, or 0. */
  resumedAt: number;
  /** The endpoint's consecutive failures, including that of an attempt that is being recorded. */
  endpointFailureCount: number;
}

export interface Transition {
  state: DeliveryState;
  effects: Effect[];
}
