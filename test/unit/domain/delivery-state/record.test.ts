import { describe, expect, test } from 'vitest';
import { hasPendingReplay, OUTBOX_PRIORITY } from '../../../../src/domain/delivery.ts';
import { buildDelivery, MINUTE_MS, NOW } from '../builders.ts';
import {
  applyCommand,
  applyCommands,
  BEGIN,
  buildRecord,
  CANCEL,
  CREATE_TEST,
  EMPTY_STATE,
  findEffect,
  POLICY,
  REPLAY,
  RETRY_AT,
  runAttempt,
  STATES,
} from './support.ts';

const { PENDING, RETRYING, SUCCESS, FAILED } = STATES;
const FIRST_ATTEMPT = { has_workflow: 1, attempts: 1, last_attempt_at: NOW, response_time_ms: 20 };

describe('recordAttempt in a retry cycle', () => {
  const retry_cycle = { policy: POLICY, startedAt: NOW, attempts: 1, clientErrors: 0 };

  test.for([
    [204, { status: 'SUCCESS', response_code: 204, delivered_at: NOW }],
    [410, { status: 'FAILED', response_code: 410, stop_reason: 'gone', stopped_at: NOW }],
    [500, { status: 'RETRYING', response_code: 500, next_retry_at: RETRY_AT, retry_cycle }],
    ['timeout', { status: 'RETRYING', next_retry_at: RETRY_AT, retry_cycle }],
  ])('logs %s, releases the lease and dequeues', ([result, fields]) => {
    const transition = runAttempt(PENDING, result);

    expect(transition.state).toEqual({ ...EMPTY_STATE, delivery: buildDelivery({ ...FIRST_ATTEMPT, ...fields }) });
    expect(findEffect(transition, 'logAttempt').attempt).toMatchObject({ number: 1, trigger: 'scheduled' });
  });

  test('emits delivery.failed for the last attempt only', () => {
    const second = runAttempt(RETRYING, 500, { now: RETRY_AT });
    const third = runAttempt(second.state, 500, { now: RETRY_AT + 5 * MINUTE_MS });

    expect(findEffect(second, 'emitAlert')).toBeUndefined();
    expect(findEffect(third, 'emitAlert').alert).toEqual({
      type: 'delivery.failed',
      details: { delivery_id: 'dlv_1', event_id: 'evt_1', stop_reason: 'exhausted' },
    });
  });

  test('fails a test event after one attempt, without an alert', () => {
    const transition = runAttempt(applyCommands(EMPTY_STATE, CREATE_TEST), 500);

    expect(transition.state.delivery).toMatchObject({ status: 'FAILED', stop_reason: 'exhausted' });
    expect(findEffect(transition, 'emitAlert')).toBeUndefined();
  });

  test('applies the policy that the cycle started with', () => {
    const begun = applyCommand(RETRYING, BEGIN, { now: RETRY_AT });
    const context = { now: RETRY_AT, policy: { ...POLICY, scheduleMs: [] } };

    const { delivery } = applyCommand(begun.state, buildRecord(begun, 500), context).state;
    expect(delivery.next_retry_at).toBe(RETRY_AT + 5 * MINUTE_MS);
  });

  test.for([
    ['disabled', 500, 'RETRYING'],
    ['deleted', 500, 'SKIPPED'],
    ['deleted', 200, 'SUCCESS'],
  ])('for an endpoint that was %s during the POST turns %i into %s', ([endpointStatus, result, status]) => {
    const { state } = runAttempt(PENDING, result, { endpointStatus });
    expect(state).toMatchObject({ delivery: { status, attempts: 1 }, outboxEntry: null, lease: null });
  });

  test('stores nothing for a delivery that was erased during the POST', () => {
    expect(runAttempt(PENDING, 200, { duringPost: [{ type: 'erase' }] })).toEqual({
      state: EMPTY_STATE,
      effects: [{ type: 'releaseLease' }, { type: 'dequeue' }],
    });
  });
});

describe('recordAttempt of a replay', () => {
  test.for([200, 409, 410, 500, 'timeout'])('with %s leaves SUCCESS final', (result) => {
    const transition = runAttempt(applyCommands(SUCCESS, REPLAY), result, { now: NOW + 1000 });

    expect(transition.state).toMatchObject({
      delivery: { status: 'SUCCESS', stop_reason: null, delivered_at: NOW, next_retry_at: null, attempts: 2 },
      outboxEntry: null,
    });
    expect(findEffect(transition, 'logAttempt').attempt).toMatchObject({ number: 2, trigger: 'replay' });
    expect(findEffect(transition, 'emitAlert')).toBeUndefined();
  });

  test.for([400, 500, 'timeout'])('with %s leaves the cycle of a RETRYING delivery unchanged', (result) => {
    const { status, retry_cycle, next_retry_at } = RETRYING.delivery;
    const { delivery } = runAttempt(applyCommands(RETRYING, REPLAY), result).state;
    expect(delivery).toMatchObject({ status, retry_cycle, next_retry_at, attempts: 2 });
  });

  test('of a FAILED delivery starts a new retry window', () => {
    const now = NOW + 2 * POLICY.windowMs;
    expect(runAttempt(applyCommands(FAILED, REPLAY), 500, { now }).state.delivery).toMatchObject({
      status: 'RETRYING',
      stopped_at: null,
      retry_cycle: { startedAt: now, attempts: 1 },
    });
  });

  test.for(Object.keys(STATES))('satisfies all earlier replay requests of a %s delivery', (status) => {
    const { state } = runAttempt(applyCommands(STATES[status], REPLAY, REPLAY), 500);
    expect([hasPendingReplay(state.delivery), state.outboxEntry]).toEqual([false, null]);
  });

  test.for([
    [200, 'SUCCESS'],
    [500, 'RETRYING'],
    [410, 'PENDING'],
  ])('follows a POST in flight that gets %i', ([result, status]) => {
    const { state } = runAttempt(PENDING, result, { duringPost: [REPLAY] });

    expect(state).toMatchObject({
      delivery: { status },
      outboxEntry: { priority: OUTBOX_PRIORITY.urgent, may_have_workflow: 1 },
    });
    expect(findEffect(applyCommand(state, BEGIN), 'sendRequest').trigger).toBe('replay');
  });

  test('is counted for its recovery, but a POST that was already in flight is not', () => {
    const first = runAttempt(PENDING, 500, { duringPost: [{ ...REPLAY, recoveryId: 'rec_1' }] });
    const second = runAttempt(first.state, 500, { duringPost: [REPLAY] });
    const third = runAttempt(second.state, 500);

    expect(findEffect(first, 'countRecoveryReplay')).toBeUndefined();
    expect([second, third].flatMap((transition) => findEffect(transition, 'countRecoveryReplay') ?? [])).toEqual([
      { type: 'countRecoveryReplay', recoveryId: 'rec_1', isDelivered: false },
    ]);
  });
});

describe('recordAttempt after a cancellation during the POST', () => {
  test.for([
    [200, 'SUCCESS'],
    [410, 'CANCELLED'],
    [500, 'CANCELLED'],
  ])('turns %i into %s', ([result, status]) => {
    const { state } = runAttempt(PENDING, result, { duringPost: [REPLAY, CANCEL] });
    expect(state).toMatchObject({ delivery: { status, attempts: 1 }, outboxEntry: null, lease: null });
  });

  test('consumes no attempt of a cycle that a later replay has started', () => {
    const { delivery } = runAttempt(PENDING, 500, { duringPost: [CANCEL, REPLAY] }).state;
    expect(delivery).toMatchObject({ status: 'PENDING', cycle_number: 2, retry_cycle: null, attempts: 1 });
  });
});

describe('recordAttempt after the lease has expired', () => {
  const begunByA = applyCommand(PENDING, BEGIN);
  const now = begunByA.state.lease.expires_at;
  const begunByB = applyCommand(begunByA.state, { ...BEGIN, ownerToken: 'B', sendAt: now }, { now });
  const recordedByB = applyCommand(begunByB.state, buildRecord(begunByB, 500), { now }).state;

  test('turns a 2xx into SUCCESS, and enqueues a signal for the workflow', () => {
    const transition = applyCommand(recordedByB, buildRecord(begunByA, 200), { now });

    expect(transition.state).toMatchObject({
      delivery: { status: 'SUCCESS', delivered_at: NOW, attempts: 2, next_retry_at: null },
      outboxEntry: { may_have_workflow: 1 },
    });
    expect(findEffect(transition, 'logAttempt').attempt.number).toBe(2);
  });

  test('counts two failures with one attempt number once in the cycle', () => {
    const { retry_cycle, next_retry_at } = recordedByB.delivery;
    const { delivery } = applyCommand(recordedByB, buildRecord(begunByA, 500), { now }).state;
    expect(delivery).toMatchObject({ retry_cycle, next_retry_at, attempts: 2 });
  });

  test('keeps the new owner’s lease and outbox entry, and its failure does not undo the 2xx', () => {
    const { state } = applyCommand(begunByB.state, buildRecord(begunByA, 200), { now });

    expect(state).toMatchObject({ lease: begunByB.state.lease, outboxEntry: { queued_at: NOW } });
    expect(applyCommand(state, buildRecord(begunByB, 500), { now }).state).toMatchObject({
      delivery: { status: 'SUCCESS', attempts: 2 },
      outboxEntry: null,
      lease: null,
    });
  });
});
