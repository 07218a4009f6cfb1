import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasPendingReplay } from '../../../../src/domain/delivery.ts';
import { MINUTE_MS, NOW } from '../builders.ts';
import { applyCommand, BEGIN, buildRecord, CANCEL, CLAIM, findEffect, REPLAY, STATES } from './support.ts';

const OTHER_COMMANDS = [
  CLAIM,
  REPLAY,
  { ...REPLAY, recoveryId: 'rec_1' },
  CANCEL,
  { ...CANCEL, source: 'workflow' },
  { type: 'releaseClaim' },
  { type: 'releaseClaim', retryAt: NOW },
  { type: 'terminate', terminatedAt: NOW + MINUTE_MS },
  { type: 'skip' },
];

const stepArbitrary = fc.record({
  action: fc.oneof(
    { arbitrary: fc.constantFrom('begin', 'record'), weight: 16 },
    { arbitrary: fc.constantFrom('beginWithoutCapacity', 'abandon', ...OTHER_COMMANDS), weight: 12 },
    { arbitrary: fc.constant({ type: 'erase' }), weight: 1 },
  ),
  result: fc.constantFrom(200, 400, 410, 500, 503, 'timeout'),
  elapsedMs: fc.constantFrom(0, 0, 1000, 20_000, 10 * MINUTE_MS),
  endpointStatus: fc.constantFrom(...Array(8).fill('enabled'), 'disabled', 'deleted'),
});

/** Applies `steps` to a new delivery. The oldest unrecorded attempt ends first, even if its lease has expired. */
function* generateTransitions(steps) {
  const unrecordedAttempts = [];
  let [state, now] = [STATES.PENDING, NOW];

  function buildCommand({ action, result }, ownerToken) {
    if (typeof action === 'object') return action;
    if (action.startsWith('begin')) return { ...BEGIN, ownerToken, sendAt: action === 'begin' ? now : null };
    const begun = unrecordedAttempts.shift();
    if (!begun) return CLAIM;
    if (action === 'record') return buildRecord(begun, result);
    return { type: 'abandonAttempt', ownerToken: begun.state.lease.owner_token };
  }

  for (const [index, step] of steps.entries()) {
    now += step.elapsedMs;
    const command = buildCommand(step, `owner_${index}`);
    const context = { now, endpointStatus: step.endpointStatus };
    const transition = applyCommand(state, command, context);
    if (findEffect(transition, 'sendRequest')) unrecordedAttempts.push(transition);
    yield { previous: state, command, context, ...transition };
    state = transition.state;
  }
}

const checkTransitions = (check) =>
  fc.assert(
    fc.property(fc.array(stepArbitrary, { maxLength: 30, size: 'max' }), (steps) =>
      generateTransitions(steps).forEach(check),
    ),
    { seed: 10, numRuns: 200 },
  );

test('a transition is deterministic, and mutates none of its frozen arguments', async () => {
  await checkTransitions(({ previous, command, context, state, effects }) => {
    expect(applyCommand(previous, command, context)).toEqual({ state, effects });
  });
});

test('any 2xx sets SUCCESS and delivered_at, and only an erasure changes them', async () => {
  await checkTransitions(({ previous, command, state: { delivery }, effects }) => {
    if (!delivery) return;
    const deliveredAt = previous.delivery.delivered_at ?? (command.outcome?.status === 200 ? command.attempt.at : null);
    expect([delivery.status === 'SUCCESS', delivery.delivered_at]).toEqual([deliveredAt !== null, deliveredAt]);
    if (deliveredAt) expect(findEffect({ effects }, 'emitAlert')).toBeUndefined();
  });
});

test('a PENDING delivery or a pending replay always has an outbox entry', async () => {
  await checkTransitions(({ state: { delivery, outboxEntry } }) => {
    if (delivery && (delivery.status === 'PENDING' || hasPendingReplay(delivery))) expect(outboxEntry).not.toBeNull();
  });
});

test('the status determines which of the nullable fields are set', async () => {
  await checkTransitions(({ state: { delivery } }) => {
    if (!delivery) return;
    const isRetrying = delivery.status === 'RETRYING';
    const hasStopReason = ['FAILED', 'SKIPPED'].includes(delivery.status);
    const fields = [delivery.next_retry_at, delivery.retry_cycle, delivery.stop_reason];
    expect(fields.map((value) => value !== null)).toEqual([isRetrying, isRetrying, hasStopReason]);
  });
});

test('only recordAttempt consumes an attempt', async () => {
  await checkTransitions(({ previous, command, state: { delivery } }) => {
    if (delivery) expect(delivery.attempts - previous.delivery.attempts).toBe(Number(command.type === 'recordAttempt'));
  });
});
