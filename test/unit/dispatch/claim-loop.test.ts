import { expect, test } from 'vitest';
import { ClaimLoop } from '../../../src/dispatch/claim-loop.ts';

/** Returns the `maxCount` of each endpoint in the first claim. The first character of an id is its merchant id. */
function planFirstClaim(freeSlots, endpointIds) {
  let planRequests;
  const loop = new ClaimLoop({
    countFreeSlots: () => freeSlots,
    getCapacity: () => freeSlots,
    claim(planner) {
      planRequests = planner;
      return new Promise(() => {});
    },
  });
  for (const endpointId of endpointIds) loop.addEndpoint({ merchantId: endpointId[0], endpointId });
  return Object.fromEntries(planRequests().map(({ endpointId, maxCount }) => [endpointId, maxCount]));
}

test.for([
  { title: 'one endpoint gets every slot', expected: { a1: 8 } },
  { title: 'merchants get equal shares', expected: { a1: 4, b1: 4 } },
  { title: 'one claim serves all endpoints of a fan-out', expected: { a1: 2, a2: 2, a3: 2, a4: 2 } },
  { title: 'more endpoints give a merchant no larger share', expected: { a1: 1, a2: 1, a3: 1, a4: 1, b1: 4 } },
])('of 8 free slots, $title', ({ expected }) => {
  expect(planFirstClaim(8, Object.keys(expected))).toEqual(expected);
});
