// Random commands, lease expiries and crashes against the invariants of docs/architecture.md.
// For a longer search: MODEL_RUN_COUNT=2000 MODEL_SEED=7 npx vitest run model/invariants
import * as fc from 'fast-check';
import { sql } from 'kysely';
import { expect, inject, vi } from 'vitest';
import { DeliveryBatch } from '../../../../src/services/delivery-batch.ts';
import { createDatabaseEnv } from '../../../support/fixtures.ts';
import { test as baseTest } from '../../../support/in-process.ts';
import { openTestDatabase } from '../../../support/installation.ts';
import { createIsolatedEnv } from '../../../support/payhook.ts';
import { createModel } from './model.ts';
import { createSteps } from './steps.ts';
import { createSystem } from './system.ts';

const SEED = Number(process.env.MODEL_SEED ?? 1);
const RUN_COUNT = Number(process.env.MODEL_RUN_COUNT ?? 12);
const MAX_DRAIN_ROUNDS = 40;

const STEP_WEIGHTS = {
  publish: 8,
  dispatch: 16,
  dispatchDirectly: 12,
  enableOrdering: 2,
  disableOrdering: 1,
  pause: 1,
  resume: 4,
  runActivities: 28,
  respond: 16,
  respondToAll: 6,
  advanceClock: 12,
  runJobs: 8,
  replay: 6,
  replayInFlight: 4,
  signalReplay: 3,
  recover: 3,
  cancel: 3,
  erase: 1,
  enable: 4,
  disableOrDelete: 2,
  crashDispatcher: 3,
  loseActivityResults: 4,
  rerunActivity: 4,
  freezeWorker: 8,
  crashWorker: 3,
  failInfrastructure: 3,
  failRecord: 1,
  terminateWorkflow: 3,
};

const stepName = fc.oneof(
  ...Object.entries(STEP_WEIGHTS).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight })),
);
const scenarios = fc.array(fc.tuple(stepName, fc.noBias(fc.nat(47)), fc.noBias(fc.nat(47))), {
  maxLength: 160,
  size: 'max',
});

/** Counterexamples that a longer search has found. */
const REGRESSIONS = [
  // An infrastructure error after the lease's expiry must not revive the lease.
  'publish publish publish disableOrDelete dispatch runActivities freezeWorker:1 respond:0:3 dispatch advanceClock:16 crashWorker:1 runActivities failInfrastructure:6',
].map((text) =>
  text.split(' ').map((step) => step.split(':').map((part, index) => (index === 0 ? part : Number(part)))),
);

async function runScenario(database, clock, scenario) {
  // The jobs read across merchants, and while a failure is being shrunk, earlier scenarios leave work behind.
  for (const table of ['deliveries', 'recoveries']) await database.kysely.deleteFrom(table).execute();
  const system = await createSystem(database, clock);
  const model = createModel();
  let snapshot = await system.takeSnapshot();
  const steps = createSteps(system, model, () => snapshot);
  async function runStep(name, index = 0, variant = 0) {
    clock.advance(1);
    await steps[name](index, variant);
    snapshot = await system.takeSnapshot();
    model.checkStep(snapshot, system);
  }

  for (const step of [['resume'], ['publish'], ...scenario, ['resume']]) await runStep(...step);
  // The faults end, and every receiver responds with 200.
  for (let round = 0; round < MAX_DRAIN_ROUNDS; round++) {
    for (const name of ['respondWithSuccess', 'runJobs', 'dispatch', 'runActivities']) await runStep(name);
    if (snapshot.outbox.size + system.temporal.runs.size + model.listPostsInFlight().length === 0) break;
    if (model.listPostsInFlight().length === 0) clock.advance(3600_000);
  }
  model.checkFinalState(snapshot, system.temporal.runs);
}

async function checkInvariants(database, options) {
  let now = Date.UTC(2027, 0, 1);
  const clock = { now: () => now, advance: (durationMs) => (now += durationMs) };
  await fc.assert(
    fc.property(scenarios, (scenario) => runScenario(database, clock, scenario)),
    { seed: SEED, ...options },
  );
}

const test = baseTest.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  async database({}, use) {
    await using database = await openTestDatabase({ ...createIsolatedEnv(), ...(await createDatabaseEnv()) });
    if (!database.isPostgres) await sql`pragma synchronous = off`.execute(database.kysely);
    await use(database);
  },
});

test(
  'the invariants hold under random commands, lease expiries and crashes',
  { timeout: RUN_COUNT * 10_000 },
  ({ database }) =>
    checkInvariants(database, { numRuns: RUN_COUNT, examples: REGRESSIONS.map((scenario) => [scenario]) }),
);

/** Replaces each command by what `rewrite` returns for it and the delivery's current state. */
function rewriteCommands(rewrite) {
  const { apply } = DeliveryBatch.prototype;
  return vi.spyOn(DeliveryBatch.prototype, 'apply').mockImplementation(function (deliveryId, command) {
    return apply.call(this, deliveryId, rewrite(command, this.getState(deliveryId)) || command);
  });
}

const PLANTED_FAULTS = [
  [
    1,
    'a rerun takes a retry for due',
    (command) =>
      command.type === 'beginAttempt' &&
      command.workflow && { ...command, workflow: { ...command.workflow, time: Infinity } },
  ],
  [
    2,
    'a 2xx that is recorded after another attempt counts as a failure',
    (command, { delivery }) =>
      command.type === 'recordAttempt' &&
      delivery?.attempts >= command.attempt.number && { ...command, outcome: { kind: 'response', status: 500 } },
  ],
  [
    3,
    'a claim is never dispatched again',
    (command) => command.type === 'claim' && { type: 'releaseClaim', retryAt: 2 ** 50 },
  ],
  [
    4,
    'a late record releases the lease of another attempt',
    (command, { lease }) =>
      command.type === 'recordAttempt' &&
      lease?.owner_token && { ...command, attempt: { ...command.attempt, owner_token: lease.owner_token } },
  ],
  [
    5,
    'an attempt satisfies a replay that was requested during its POST',
    (command, { delivery }) =>
      command.type === 'recordAttempt' && delivery && { ...command, replaysRequested: delivery.replays_requested },
  ],
  [6, 'every member of a chain is its head', (command) => command.type === 'block' && { type: 'unblock' }],
];

// The planted faults are in the rules, which are the same on both databases.
if (inject('database') === 'sqlite') {
  test.for(PLANTED_FAULTS)('invariant %i fails if %s', async ([invariant, , rewrite], { database }) => {
    using _fault = rewriteCommands(rewrite);

    const failure = await checkInvariants(database, { numRuns: 200, endOnFailure: true }).catch((error) => error);

    expect(failure?.cause?.message).toMatch(`Invariant ${invariant}:`);
  });
}
