import type { Pause, sendingRoutes } from '../../contract/sending.ts';
import type { PauseState } from '../../domain/pause.ts';
import { pauseSending, resumeSending } from '../../services/pause.ts';
import { getBacklog } from '../../services/status.ts';
import { countEnabledEndpoints } from '../../store/endpoints.ts';
import type { Handlers } from '../context.ts';
import { formatTime } from '../serializers/time.ts';

const serializePause = ({ pausedAt, reason }: PauseState): Pause => ({
  paused: pausedAt !== null,
  paused_at: formatTime(pausedAt),
  pause_reason: reason,
});

export const createSendingHandlers = (): Handlers<keyof typeof sendingRoutes> => ({
  async 'GET /v1/backlog'({ context }) {
    const { queuedCount, oldestQueuedAt, retryingCount, blockedCount, pauseState } = await getBacklog(context);
    return {
      queued: queuedCount,
      oldest_queued_at: formatTime(oldestQueuedAt),
      retrying: retryingCount,
      blocked: blockedCount,
      failing_endpoints: await countEnabledEndpoints(context.database, 'failing'),
      slow_endpoints: await countEnabledEndpoints(context.database, 'slow'),
      ...serializePause(pauseState),
    };
  },
  'POST /v1/pause': async ({ context, body }) => serializePause(await pauseSending(context, body.reason)),
  'POST /v1/resume': async ({ context }) => serializePause(await resumeSending(context)),
});
