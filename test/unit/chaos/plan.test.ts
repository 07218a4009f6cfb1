import { expect, test } from 'vitest';
import { planFaults } from '../../../chaos/plan.ts';

const SHORT_RUN = { seed: '1', eventCount: 400, outageMs: 5000 };
const FULL_RUN = { seed: '1', eventCount: 10_000, faultCount: 50, outageMs: 75_000 };

test('the faults depend only on the options', () => {
  expect(planFaults(SHORT_RUN, 'postgres')).toEqual(planFaults(SHORT_RUN, 'postgres'));
  expect(planFaults(SHORT_RUN, 'postgres')).not.toEqual(planFaults({ ...SHORT_RUN, seed: '2' }, 'postgres'));
});

test.for([
  ['postgres', 11],
  ['sqlite', 7],
] as const)(
  'the short run on %s has all %i kinds of fault, and a freeze that outlasts a lease',
  ([database, count]) => {
    const faults = planFaults(SHORT_RUN, database);

    expect(new Set(faults.map(({ action, target }) => `${action} ${target}`)).size).toBe(count);
    expect(faults.find(({ action }) => action === 'freeze').durationMs).toBeGreaterThan(15_000);
  },
);

test('each tenth of the events has a fault', () => {
  const tenths = planFaults(FULL_RUN, 'postgres').map(({ startEventCount }) => Math.floor(startEventCount / 1000));

  expect(new Set(tenths)).toEqual(new Set([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));
});

test('the long outage kills Temporal and rejects its calls at the same time', () => {
  const outageFaults = planFaults(FULL_RUN, 'sqlite').filter(({ durationMs }) => durationMs === 75_000);

  expect(outageFaults.map(({ action }) => action).sort()).toEqual(['kill', 'reject']);
  expect(outageFaults[0].startEventCount).toBe(outageFaults[1].startEventCount);
});
