import { type Endpoint, getEndpointStatus } from './endpoint.ts';

/** How far ahead of its rate-limit slot a POST is admitted. It spans two of the dispatcher's polls. */
const LOOKAHEAD_MS = 500;

export type EndpointLimits = Pick<
  Endpoint,
  'max_concurrency' | 'rate_limit' | 'next_send_at' | 'is_timing_out' | 'disabled_reason' | 'deleted_at'
>;

/** An endpoint's unexpired leases. */
export interface EndpointLoad {
  leaseCount: number;
  /** The leases whose attempt has not begun, and that will therefore still take a slot of the rate limit. */
  reservationCount: number;
}

/** Returns how many more leases `endpoint` admits at `now`, given its concurrency and rate limits. */
export function computeCapacity(endpoint: EndpointLimits, load: EndpointLoad, now: number): number {
  // The leases of a disabled or deleted endpoint are for signals and tests, which its rate limit need not delay.
  if (getEndpointStatus(endpoint) !== 'enabled') return endpoint.max_concurrency - load.leaseCount;
  const freeSlots = (endpoint.is_timing_out ? 1 : endpoint.max_concurrency) - load.leaseCount;
  if (endpoint.rate_limit === null) return freeSlots;
  const unallocatedMs = now + LOOKAHEAD_MS - Math.max(now, endpoint.next_send_at);
  return Math.min(freeSlots, Math.floor((unallocatedMs * endpoint.rate_limit) / 1000) + 1 - load.reservationCount);
}

/** Returns when a POST that begins at `now` may be sent, or null if it has to wait in the outbox. */
export function computeSendTime(
  endpoint: EndpointLimits,
  load: EndpointLoad,
  hasReservation: boolean,
  now: number,
): number | null {
  if (!hasReservation && computeCapacity(endpoint, load, now) <= 0) return null;
  const sendAt = endpoint.rate_limit === null ? now : Math.max(now, endpoint.next_send_at);
  // After a stall of Temporal, more reservations can arrive together than the rate limit admits.
  return sendAt > now + 2 * LOOKAHEAD_MS ? null : sendAt;
}

/** Returns the `next_send_at` that follows a POST at `sendAt`, given a limit in POSTs a second. */
export const computeNextSendTime = (sendAt: number, rateLimit: number): number => sendAt + 1000 / rateLimit;
