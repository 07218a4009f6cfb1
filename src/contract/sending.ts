import { z } from 'zod';
import { buildNonEmptyTextSchema, timestamp } from './fields.ts';
import type { RouteTable } from './route.ts';

const MAX_REASON_LENGTH = 500;

const pauseFields = {
  paused: z.boolean().describe('Whether sending is paused for the whole installation.'),
  paused_at: timestamp.nullable(),
  pause_reason: z.string().nullable(),
};

export const Pause = z.object(pauseFields).meta({ id: 'Pause' });
export type Pause = z.infer<typeof Pause>;

export const Backlog = z
  .object({
    queued: z.int().describe('The number of deliveries with an attempt due or in flight.'),
    oldest_queued_at: timestamp
      .nullable()
      .describe('Since when the oldest has waited. Paused endpoints and recoveries are left out.'),
    retrying: z.int().describe('The number of deliveries with the status RETRYING.'),
    blocked: z.int().describe('The number of deliveries that wait for another on an ordered endpoint.'),
    failing_endpoints: z.int().describe('The number of enabled endpoints in the state `failing`.'),
    slow_endpoints: z.int().describe('The number in the state `slow`.'),
    ...pauseFields,
  })
  .meta({ id: 'Backlog' });
export type Backlog = z.infer<typeof Backlog>;

export const sendingRoutes = {
  'GET /v1/backlog': {
    operationId: 'readBacklog',
    summary: 'Get the backlog',
    access: 'operator',
    scope: 'read',
    status: 200,
    response: Backlog,
  },
  'POST /v1/pause': {
    operationId: 'pauseSending',
    summary: 'Pause sending',
    description:
      'Within a second no process starts a POST. Events are still accepted, and no status changes. ' +
      'During a pause, it replaces the reason.',
    access: 'operator',
    scope: 'write',
    body: z
      .strictObject({
        reason: buildNonEmptyTextSchema(MAX_REASON_LENGTH)
          .optional()
          .describe('Shown to operators, never to merchants.'),
      })
      .meta({ id: 'PauseRequest' }),
    status: 200,
    response: Pause,
  },
  'POST /v1/resume': {
    operationId: 'resumeSending',
    summary: 'Resume sending',
    description: 'Everything that is due is sent, within the endpoints’ limits. A paused endpoint stays paused.',
    access: 'operator',
    scope: 'write',
    status: 200,
    response: Pause,
  },
} as const satisfies RouteTable;
