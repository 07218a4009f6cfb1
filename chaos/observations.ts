// What a run observes from outside Payhook. It reads no database, log or workflow history. Times are Unix milliseconds.
import type { Fault } from './plan.ts';

/** A webhook request, as the receiver saw it. */
export interface Post {
  deliveryId: string;
  /** The `X-PGW-Attempt` header. */
  attemptNumber: number;
  /** The Payhook process that sent it, from its `User-Agent`. */
  nodeIndex: number;
  endpointIndex: number;
  receivedAt: number;
  respondedAt: number;
  /** Null if the response had no valid status line. */
  statusCode: number | null;
  isMalformed: boolean;
}

export interface Replay {
  deliveryId: string;
  /** When the first request was sent. */
  requestedAt: number;
  /** When a 202 arrived. */
  acceptedAt: number;
}

export interface InjectedFault extends Pick<Fault, 'action' | 'target' | 'nodeIndex'> {
  startedAt: number;
  endedAt: number;
}

/** The exit of a Payhook process. */
export interface ProcessExit {
  nodeIndex: number;
  exitedAt: number;
  /** Null if a signal ended it. */
  exitCode: number | null;
  /** Whether the run killed it. */
  isInjected: boolean;
}

export interface LoggedAttempt {
  number: number;
  at: string;
  response_code: number | null;
  response_time_ms: number;
}

/** The fields of `GET /v1/deliveries/{id}` that are checked. */
export interface ReportedDelivery {
  id: string;
  status: string;
  attempts: number;
  attempt_log: LoggedAttempt[];
}

export interface Observations {
  /** The `max_concurrency` of each endpoint, by `endpointIndex`. */
  concurrencyLimits: number[];
  acceptedEvents: { id: string; deliveries: { id: string }[] }[];
  acceptedReplays: Replay[];
  /** In the order of `receivedAt`. */
  posts: Post[];
  /** What the API reports at the end of the run. */
  deliveries: ReportedDelivery[];
  faults: InjectedFault[];
  exits: ProcessExit[];
  /** Descriptions of the API responses that were neither 2xx nor 503. */
  unexpectedResponses: string[];
}

export function createObservations(concurrencyLimits: number[]): Observations {
  return {
    concurrencyLimits,
    acceptedEvents: [],
    acceptedReplays: [],
    posts: [],
    deliveries: [],
    faults: [],
    exits: [],
    unexpectedResponses: [],
  };
}

export function isSuccessCode(statusCode: number | null): boolean {
  return statusCode !== null && statusCode >= 200 && statusCode < 300;
}
