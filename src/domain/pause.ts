import { type Endpoint, getEndpointStatus } from './endpoint.ts';

/** The installation's pause. The field names are stored. */
export interface PauseState {
  pausedAt: number | null;
  reason: string | null;
  /** When the last pause ended, or 0. */
  resumedAt: number;
}

export const NEVER_PAUSED: PauseState = { pausedAt: null, reason: null, resumedAt: 0 };

export type EndpointPause = Pick<Endpoint, 'paused_at' | 'ordering_cursor' | 'disabled_reason' | 'deleted_at'>;

/** Whether no POST to `endpoint` may start. A change of `ordered` suspends it until all its deliveries are updated. */
export function isSuspended(endpoint: EndpointPause, { pausedAt }: PauseState): boolean {
  // A deleted endpoint's entries are signals, which only let workflows complete.
  if (getEndpointStatus(endpoint) === 'deleted') return false;
  return pausedAt !== null || endpoint.paused_at !== null || endpoint.ordering_cursor !== null;
}

export const getResumeTime = (endpoint: Pick<Endpoint, 'resumed_at'>, { resumedAt }: PauseState): number =>
  Math.max(resumedAt, endpoint.resumed_at ?? 0);
