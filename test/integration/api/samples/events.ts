import { buildEvent } from '../support.ts';

export const seedSamples = ({ merchant, event }) => ({
  bodies: {
    'POST /v1/events': buildEvent(merchant),
    'POST /v1/events/batch': { events: [buildEvent(merchant)] },
    'POST /v1/sample_events': { type: 'payment.paid' },
    'POST /api/v1/webhooks/resend': { event_id: event.id },
  },
});
