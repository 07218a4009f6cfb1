import { describe, expect, test } from 'vitest';
import { hasPendingReplay, OUTBOX_PRIORITY } from '../../../../src/domain/delivery.ts';
import { buildOutboxEntry, NOW } from '../builders.ts';
import {
  applyCommand,
  applyCommands,
  CANCEL,
  CLAIM,
  CREATE_TEST,
  DELETED,
  DISABLED,
  EMPTY_STATE,
  IN_FLIGHT,
  REPLAY,
  RETRY_AT,
  STATES,
  TERMINAL_STATUSES,
} from './support.ts';

const { PENDING, RETRYING, SUCCESS, FAILED } = STATES;
const { urgent, bulk, cleanup } = OUTBOX_PRIORITY;
const buildSignalEntry = (priority) => buildOutboxEntry({ priority, may_have_workflow: 1 });

describe('requestReplay', () => {
  test.for([
    ['PENDING', 'PENDING', 1],
    ['RETRYING', 'RETRYING', 1],
    ['SUCCESS', 'SUCCESS', 1],
    ['FAILED', 'PENDING', 2],
    ['SKIPPED', 'PENDING', 2],
    ['CANCELLED', 'PENDING', 2],
  ])('turns %s into %s in cycle %i', ([previousStatus, status, cycle_number]) => {
    expect(applyCommands(STATES[previousStatus], REPLAY)).toMatchObject({
      delivery: { status, cycle_number, stop_reason: null, replays_requested: 1, replay_requested_at: NOW },
      outboxEntry: { priority: urgent, may_have_workflow: Number(status === 'RETRYING') },
    });
  });

  test('changes nothing for a disabled or deleted endpoint', () => {
    for (const context of [DISABLED, DELETED]) expect(applyCommand(FAILED, REPLAY, context).state).toBe(FAILED);
  });

  test('by a recovery keeps the priority and age of an existing outbox entry', () => {
    const command = { ...REPLAY, priority: bulk, recoveryId: 'rec_1' };
    expect(applyCommand(applyCommands(RETRYING, REPLAY), command, { now: NOW + 1 }).state).toMatchObject({
      outboxEntry: buildSignalEntry(urgent),
      delivery: { recovery_id: 'rec_1' },
    });
  });

  test('leaves a delivery in the first recovery that requested it', () => {
    const state = applyCommands(RETRYING, { ...REPLAY, recoveryId: 'rec_1' });

    expect(applyCommands(state, { ...REPLAY, recoveryId: 'rec_2' })).toBe(state);
    expect(applyCommands(state, REPLAY).delivery.recovery_id).toBe('rec_1');
  });
});

describe('cancel', () => {
  test.for([
    ['a claimed delivery', applyCommands(PENDING, CLAIM), 'api', null],
    ['a RETRYING delivery', RETRYING, 'api', buildSignalEntry(urgent)],
    ['a RETRYING delivery through its workflow', RETRYING, 'workflow', null],
    ['a delivery in a recovery', applyCommands(RETRYING, { ...REPLAY, recoveryId: 'rec_1' }), 'workflow', null],
  ])('of %s signals only a workflow that needs it', ([, state, source, outboxEntry]) => {
    expect(applyCommands(state, { ...CANCEL, source })).toMatchObject({
      delivery: { status: 'CANCELLED', stop_reason: null, next_retry_at: null, retry_cycle: null },
      outboxEntry,
      lease: null,
    });
  });

  test('keeps the lease of a POST in flight', () => {
    expect(applyCommands(IN_FLIGHT, CANCEL).lease).toBe(IN_FLIGHT.lease);
  });

  test('drops the pending replay of a SUCCESS delivery, and keeps its status', () => {
    const { delivery, outboxEntry } = applyCommands(SUCCESS, REPLAY, CANCEL);
    expect([delivery.status, hasPendingReplay(delivery), outboxEntry]).toEqual(['SUCCESS', false, null]);
  });

  test.for(TERMINAL_STATUSES)('changes nothing in %s', (status) => {
    expect(applyCommand(STATES[status], CANCEL)).toEqual({ state: STATES[status], effects: [] });
  });
});

describe('terminate', () => {
  test.for([
    ['no replay', 'CANCELLED', RETRYING, NOW],
    ['a replay that was requested earlier', 'CANCELLED', applyCommands(RETRYING, REPLAY), NOW + 1],
    ['a replay that was requested later', 'RETRYING', applyCommands(RETRYING, REPLAY), NOW - 1],
    ['a replay that has not started a workflow', 'PENDING', applyCommands(FAILED, REPLAY), NOW + 1],
    ['a replay that has started a workflow', 'CANCELLED', applyCommands(FAILED, REPLAY, CLAIM), NOW + 1],
  ])('with %s leaves %s', ([, status, state, terminatedAt]) => {
    const { delivery } = applyCommands(state, { type: 'terminate', terminatedAt });
    expect([delivery.status, hasPendingReplay(delivery)]).toEqual([status, status !== 'CANCELLED']);
  });
});

describe('skip', () => {
  const SKIP = { type: 'skip' };

  test.for([
    ['a queued delivery', 'disabled', PENDING, NOW, null],
    ['a queued delivery', 'deleted', PENDING, NOW, null],
    ['a due retry', 'disabled', RETRYING, RETRY_AT, { priority: cleanup, may_have_workflow: 1 }],
    ['a future retry', 'deleted', RETRYING, NOW, { priority: cleanup, may_have_workflow: 1 }],
  ])('ends %s of a %s endpoint', ([, endpointStatus, state, now, outboxEntry]) => {
    expect(applyCommand(state, SKIP, { endpointStatus, now }).state).toMatchObject({
      delivery: { status: 'SKIPPED', stop_reason: `endpoint_${endpointStatus}`, stopped_at: now, next_retry_at: null },
      outboxEntry,
    });
  });

  test.for([
    ['a delivery of an enabled endpoint', PENDING, {}],
    ['a future retry of a disabled endpoint', RETRYING, DISABLED],
    ['a test event of a disabled endpoint', applyCommands(EMPTY_STATE, CREATE_TEST), DISABLED],
    ['a POST in flight', IN_FLIGHT, DELETED],
    ['a FAILED delivery', FAILED, DELETED],
  ])('does not change %s', ([, state, context]) => {
    expect(applyCommand(state, SKIP, context)).toEqual({ state, effects: [] });
  });

  test('drops the pending replay of a SUCCESS delivery, and keeps its status', () => {
    const { delivery, outboxEntry } = applyCommand(applyCommands(SUCCESS, REPLAY), SKIP, DISABLED).state;
    expect([delivery.status, hasPendingReplay(delivery), outboxEntry]).toEqual(['SUCCESS', false, null]);
  });

  test('keeps stopped_at if the replay had no attempt, so the same recovery range matches again', () => {
    const { delivery } = applyCommand(applyCommands(FAILED, REPLAY), SKIP, { ...DISABLED, now: NOW + 1 }).state;
    expect(delivery).toMatchObject({ status: 'SKIPPED', stopped_at: NOW });
  });
});

test.for([
  ['a queued delivery', PENDING, null],
  ['a SUCCESS delivery', SUCCESS, null],
  ['a RETRYING delivery', RETRYING, buildSignalEntry(cleanup)],
  ['a delivery in flight', IN_FLIGHT, buildSignalEntry(cleanup)],
])('erase of %s leaves an outbox entry only for a running workflow', ([, state, outboxEntry]) => {
  expect(applyCommands(state, { type: 'erase' })).toEqual({ delivery: null, outboxEntry, lease: state.lease });
});
