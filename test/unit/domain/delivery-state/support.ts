import { OUTBOX_PRIORITY } from '../../../../src/domain/delivery.ts';
import { transitionDelivery } from '../../../../src/domain/delivery-state.ts';
import { buildAttemptResult, freezeDeeply, HOUR_MS, IDENTITY, MINUTE_MS, NOW } from '../builders.ts';

export const POLICY = { scheduleMs: [MINUTE_MS, 5 * MINUTE_MS], windowMs: HOUR_MS, clientErrorLimit: 3 };
export const EMPTY_STATE = { delivery: null, outboxEntry: null, lease: null };
export const DISABLED = { endpointStatus: 'disabled' };
export const DELETED = { endpointStatus: 'deleted' };

export const CREATE = { type: 'create', identity: IDENTITY, priority: OUTBOX_PRIORITY.normal };
export const CREATE_TEST = { ...CREATE, identity: { ...IDENTITY, event_type: 'webhook.test' } };
export const CLAIM = { type: 'claim' };
export const REPLAY = { type: 'requestReplay', priority: OUTBOX_PRIORITY.urgent };
export const CANCEL = { type: 'cancel', source: 'api' };
export const BEGIN = {
  type: 'beginAttempt',
  ownerToken: 'A',
  sendAt: NOW,
  timeoutMs: 5000,
  workflow: { time: 0, externalReplays: { runId: 'run_1', count: 0 } },
};
export const buildBegin = (workflow) => ({ ...BEGIN, workflow: { ...BEGIN.workflow, ...workflow } });
const CONTEXT = {
  now: NOW,
  random: 0.5,
  policy: POLICY,
  endpointStatus: 'enabled',
  orderingKey: null,
  resumedAt: 0,
  endpointFailureCount: 1,
};

/** Runs one transition without jitter. Its arguments are frozen, so every test also checks that none is mutated. */
export const applyCommand = (state, command, context = {}) =>
  transitionDelivery(...freezeDeeply([state, command, { ...CONTEXT, ...context }]));

export const applyCommands = (initialState, ...commands) =>
  commands.reduce((state, command) => applyCommand(state, command).state, initialState);

export const findEffect = ({ effects }, type: string) => effects.find((effect) => effect.type === type);

/** Returns the command that records `result` for the attempt that the transition `begun` began. */
export function buildRecord(begun, result: number | string) {
  const { delivery, lease } = begun.state;
  const { trigger, sendAt } = findEffect(begun, 'sendRequest');
  const attemptFields = { number: delivery.attempts + 1, trigger, at: sendAt, owner_token: lease.owner_token };
  return {
    type: 'recordAttempt',
    ...buildAttemptResult(result, attemptFields),
    cycleNumber: delivery.cycle_number,
    replaysRequested: delivery.replays_requested,
  };
}

/** Begins an attempt at `now`, applies `duringPost`, and records `result` with the given `endpointStatus`. */
export function runAttempt(state, result, { now = NOW, duringPost = [], endpointStatus = 'enabled' } = {}) {
  const begun = applyCommand(state, { ...BEGIN, sendAt: now }, { now });
  return applyCommand(applyCommands(begun.state, ...duringPost), buildRecord(begun, result), { now, endpointStatus });
}

const PENDING = applyCommands(EMPTY_STATE, CREATE);

/** One reachable state per status. */
export const STATES = {
  PENDING,
  RETRYING: runAttempt(PENDING, 500).state,
  SUCCESS: runAttempt(PENDING, 200).state,
  FAILED: runAttempt(PENDING, 410).state,
  SKIPPED: applyCommand(EMPTY_STATE, CREATE, DISABLED).state,
  CANCELLED: applyCommands(PENDING, CANCEL),
};
export const TERMINAL_STATUSES = ['SUCCESS', 'FAILED', 'SKIPPED', 'CANCELLED'];
export const IN_FLIGHT = applyCommands(PENDING, CLAIM, BEGIN);
export const RETRY_AT = NOW + MINUTE_MS;
