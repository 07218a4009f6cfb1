import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CommitPacer } from '../../../src/services/commit-pacer.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function createPacer(dispatchCount, isExclusive) {
  const pacer = new CommitPacer();
  const dispatches = Array.from({ length: dispatchCount }, () => pacer.trackDispatch({ isExclusive }));
  return { pacer, dispatches };
}

/** Returns how long `wait` takes on the fake clock. */
async function measureWait(wait) {
  const startMs = Date.now();
  const [endMs] = await Promise.all([wait.then(() => Date.now()), vi.runAllTimersAsync()]);
  return endMs - startMs;
}

test.for([
  { dispatchCount: 0, isExclusive: true, beginMs: 0, recordMs: 0 },
  { dispatchCount: 1, isExclusive: false, beginMs: 0, recordMs: 25 },
  { dispatchCount: 7, isExclusive: true, beginMs: 0, recordMs: 25 },
  { dispatchCount: 8, isExclusive: true, beginMs: 50, recordMs: 50 },
  { dispatchCount: 8, isExclusive: false, beginMs: 0, recordMs: 25 },
])(
  'with $dispatchCount dispatches, exclusive: $isExclusive, a begin waits $beginMs ms and a record $recordMs ms',
  async ({ dispatchCount, isExclusive, beginMs, recordMs }) => {
    const { pacer } = createPacer(dispatchCount, isExclusive);

    expect(await measureWait(pacer.waitBeforeBegin())).toBe(beginMs);
    expect(await measureWait(pacer.waitBeforeRecord())).toBe(recordMs);
  },
);

test('the next operation ends every wait', async () => {
  const { pacer } = createPacer(8, true);
  setTimeout(() => pacer.reportOperation(), 3);

  expect(await measureWait(Promise.all([pacer.waitBeforeBegin(), pacer.waitBeforeRecord()]))).toBe(3);
});

test('a dispatch that has ended causes no wait', async () => {
  const { pacer, dispatches } = createPacer(8, true);
  for (const dispatch of dispatches) dispatch[Symbol.dispose]();

  expect(await measureWait(pacer.waitBeforeRecord())).toBe(0);
});
