import { type Condition, createFilterMatcher } from './payload-filter.ts';
import { isSubscribed } from './subscription.ts';

interface RoutingRules {
  events: string[];
  payload_filter: Condition[] | null;
}

export type Rejection =
  { reason: 'not_subscribed'; condition?: undefined } | { reason: 'filtered'; condition: Condition };

/** Returns a function that says why an endpoint does not receive `event`, or returns undefined if it does. */
export function createRouter(event: { type: string; body: Buffer }): (endpoint: RoutingRules) => Rejection | undefined {
  const findFailedCondition = createFilterMatcher(event.body);
  return ({ events, payload_filter }) => {
    if (!isSubscribed(events, event.type)) return { reason: 'not_subscribed' };
    const condition = findFailedCondition(payload_filter);
    return condition && { reason: 'filtered', condition };
  };
}

/** Returns those of `endpoints` that receive `event`. */
export function selectRecipients<Recipient extends RoutingRules>(
  endpoints: Recipient[],
  event: { type: string; body: Buffer },
): Recipient[] {
  const findRejection = createRouter(event);
  return endpoints.filter((endpoint) => !findRejection(endpoint));
}
