import { describe, expect, test } from 'vitest';
import { OUTBOX_PRIORITY } from '../../../../src/domain/delivery.ts';
import { buildDelivery, buildOutboxEntry, NOW } from '../builders.ts';
import {
  applyCommand,
  applyCommands,
  BEGIN,
  buildBegin,
  CANCEL,
  CLAIM,
  CREATE,
  CREATE_TEST,
  DELETED,
  DISABLED,
  EMPTY_STATE,
  findEffect,
  IN_FLIGHT,
  REPLAY,
  RETRY_AT,
  runAttempt,
  STATES,
  TERMINAL_STATUSES,
} from './support.ts';

const { PENDING, RETRYING, SUCCESS, FAILED } = STATES;
const CLAIMED = applyCommands(PENDING, CLAIM);

describe('create', () => {
  test('enqueues a PENDING delivery', () => {
    expect(applyCommand(EMPTY_STATE, CREATE)).toEqual({
      state: { delivery: buildDelivery(), outboxEntry: buildOutboxEntry(), lease: null },
      effects: [{ type: 'enqueue' }],
    });
  });

  test.for([
    ['an event', 'disabled', CREATE],
    ['an event', 'deleted', CREATE],
    ['a test event', 'deleted', CREATE_TEST],
  ])('skips %s for a %s endpoint without an outbox entry', ([, endpointStatus, command]) => {
    expect(applyCommand(EMPTY_STATE, command, { endpointStatus }).state).toMatchObject({
      delivery: { status: 'SKIPPED', stop_reason: `endpoint_${endpointStatus}`, stopped_at: NOW },
      outboxEntry: null,
    });
  });

  test('enqueues a test event for a disabled endpoint', () => {
    expect(applyCommand(EMPTY_STATE, CREATE_TEST, DISABLED).state.outboxEntry).toEqual(buildOutboxEntry());
  });
});

describe('claim', () => {
  test('reserves a lease without an owner, and keeps the outbox entry', () => {
    expect(CLAIMED).toEqual({ ...PENDING, lease: { owner_token: null, expires_at: NOW + 10_000 } });
  });

  test('of a replay sets may_have_workflow', () => {
    expect(applyCommands(FAILED, REPLAY).outboxEntry.may_have_workflow).toBe(0);
    expect(applyCommands(FAILED, REPLAY, CLAIM).outboxEntry.may_have_workflow).toBe(1);
  });

  test('changes nothing without an outbox entry, or during a POST', () => {
    for (const state of [RETRYING, IN_FLIGHT]) expect(applyCommand(state, CLAIM)).toEqual({ state, effects: [] });
  });

  test('replaces an expired lease', () => {
    expect(applyCommand(IN_FLIGHT, CLAIM, { now: IN_FLIGHT.lease.expires_at }).state.lease.owner_token).toBeNull();
  });
});

describe('releaseClaim', () => {
  const RELEASE = { type: 'releaseClaim' };

  test('keeps the outbox entry of a delivery with a pending attempt', () => {
    expect(applyCommands(CLAIMED, RELEASE)).toEqual(PENDING);
  });

  test('delays the outbox entry until retryAt', () => {
    const outboxEntry = buildOutboxEntry({ available_at: NOW + 1000 });
    expect(applyCommands(CLAIMED, { ...RELEASE, retryAt: NOW + 1000 })).toEqual({ ...PENDING, outboxEntry });
  });

  test('dequeues a terminal delivery', () => {
    expect(applyCommands(RETRYING, CANCEL, CLAIM, RELEASE)).toMatchObject({ outboxEntry: null, lease: null });
  });

  test('does not release the lease of a POST in flight', () => {
    expect(applyCommand(IN_FLIGHT, { ...RELEASE, retryAt: NOW })).toEqual({ state: IN_FLIGHT, effects: [] });
  });
});

describe('beginAttempt', () => {
  test('takes a lease that outlasts sendAt and timeoutMs, and keeps the outbox entry', () => {
    expect(applyCommand(CLAIMED, { ...BEGIN, sendAt: NOW + 333.3 })).toEqual({
      state: { ...PENDING, lease: { owner_token: 'A', expires_at: NOW + 15_334 } },
      effects: [{ type: 'setLease' }, { type: 'sendRequest', trigger: 'scheduled', sendAt: NOW + 333.3 }],
    });
  });

  test.for([
    ['a retry 1 ms before it is due', undefined, RETRYING, RETRY_AT - 1],
    ['a due retry', 'scheduled', RETRYING, RETRY_AT],
    ['a replay before the first attempt', 'scheduled', applyCommands(PENDING, REPLAY), NOW],
    ['a replay before the retry is due', 'replay', applyCommands(RETRYING, REPLAY), RETRY_AT - 1],
    ['a replay once the retry is due', 'scheduled', applyCommands(RETRYING, REPLAY), RETRY_AT],
    ['a replay of SUCCESS', 'replay', applyCommands(SUCCESS, REPLAY), NOW],
    ['a replay of FAILED', 'replay', applyCommands(FAILED, REPLAY), NOW],
  ])('for %s has the trigger %s', ([, trigger, state, now]) => {
    expect(findEffect(applyCommand(state, BEGIN, { now }), 'sendRequest')?.trigger).toBe(trigger);
  });

  test('sends a retry that is due by the workflow’s time although the worker’s clock is behind', () => {
    expect(findEffect(applyCommand(RETRYING, buildBegin({ time: RETRY_AT })), 'sendRequest')).toBeDefined();
  });

  test.for(TERMINAL_STATUSES)('only notes the workflow in %s', (status) => {
    const state = { ...STATES[status], delivery: { ...STATES[status].delivery, has_workflow: 1 } };
    expect(applyCommand(STATES[status], BEGIN)).toEqual({ state, effects: [] });
  });

  test('waits for a POST in flight until its lease expires', () => {
    const beginAt = (now) => applyCommand(IN_FLIGHT, { ...BEGIN, ownerToken: 'B', sendAt: now }, { now });

    expect(beginAt(IN_FLIGHT.lease.expires_at - 1)).toEqual({ state: IN_FLIGHT, effects: [] });
    expect(beginAt(IN_FLIGHT.lease.expires_at).state.lease.owner_token).toBe('B');
  });

  test.for([
    ['a first attempt', 'normal', CLAIMED, NOW],
    ['a retry', 'normal', RETRYING, RETRY_AT],
    ['an API replay', 'urgent', applyCommands(SUCCESS, REPLAY, CLAIM), NOW],
  ])('without capacity enqueues %s with %s priority', ([, priority, state, now]) => {
    expect(applyCommand(state, { ...BEGIN, sendAt: null }, { now }).state).toEqual({
      delivery: { ...state.delivery, has_workflow: 1 },
      outboxEntry: buildOutboxEntry({ priority: OUTBOX_PRIORITY[priority], may_have_workflow: 1, queued_at: now }),
      lease: null,
    });
  });

  test.for([
    ['a due retry of a disabled endpoint', 'SKIPPED', { ...DISABLED, now: RETRY_AT }],
    ['a future retry of a disabled endpoint', 'RETRYING', DISABLED],
    ['a future retry of a deleted endpoint', 'SKIPPED', DELETED],
  ])('leaves %s %s, and sends nothing', ([, status, context]) => {
    expect(applyCommand(RETRYING, BEGIN, context)).toMatchObject({ state: { delivery: { status } }, effects: [] });
  });

  test('removes the outbox entry and lease of an erased delivery', () => {
    expect(applyCommands(RETRYING, { type: 'erase' }, CLAIM, BEGIN)).toEqual(EMPTY_STATE);
  });

  test('counts each external replay signal of a run once', () => {
    const beginSignalled = (state, runId, count) =>
      applyCommand(state, buildBegin({ externalReplays: { runId, count } }));
    const queued = applyCommands(SUCCESS, {
      ...buildBegin({ externalReplays: { runId: 'run_1', count: 2 } }),
      sendAt: null,
    });
    const replayed = runAttempt(queued, 200).state;

    expect(queued.outboxEntry.priority).toBe(OUTBOX_PRIORITY.bulk);
    expect(beginSignalled(replayed, 'run_1', 2).effects).toEqual([]);
    expect(findEffect(beginSignalled(replayed, 'run_1', 3), 'sendRequest').trigger).toBe('replay');
    expect(findEffect(beginSignalled(replayed, 'run_2', 1), 'sendRequest').trigger).toBe('replay');
  });
});

describe('abandonAttempt', () => {
  test('turns its lease into a reservation, and consumes no attempt', () => {
    const state = applyCommands(IN_FLIGHT, { type: 'abandonAttempt', ownerToken: 'A' });

    expect(state).toEqual({ ...PENDING, lease: { owner_token: null, expires_at: NOW + 30_000 } });
    expect(runAttempt(state, 200).state).toEqual(SUCCESS);
  });

  test('does not renew an expired lease', () => {
    const context = { now: IN_FLIGHT.lease.expires_at };
    expect(applyCommand(IN_FLIGHT, { type: 'abandonAttempt', ownerToken: 'A' }, context).state).toBe(IN_FLIGHT);
  });

  test('does not change the lease of another owner', () => {
    expect(applyCommands(IN_FLIGHT, { type: 'abandonAttempt', ownerToken: 'B' })).toBe(IN_FLIGHT);
  });
});
