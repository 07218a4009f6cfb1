import { closest } from 'fastest-levenshtein';
import { type EventTypeEntry, OPERATIONAL_EVENTS, PAYMENT_EVENTS, TEST_EVENT } from './built-in-event-types.ts';
import { OPERATOR_MERCHANT, TEST_EVENT_TYPE } from './enums.ts';
import { ValidationError } from './errors.ts';
import { matchesPattern } from './subscription.ts';

export interface EventType extends EventTypeEntry {
  /** Returns the first violation of the type's schema in `data`. Undefined for a type without a schema. */
  findViolation?(data: unknown): { path: string; problem: string } | undefined;
}

/** The closed set of types that the operator may publish. */
export type Catalogue = EventType[];

export const BUILT_IN_CATALOGUE: Catalogue = PAYMENT_EVENTS;

/** Returns every type that the endpoints of `merchantId` can receive. */
export const listEventTypes = (catalogue: Catalogue, merchantId: string | null): EventType[] => [
  ...(merchantId === OPERATOR_MERCHANT ? OPERATIONAL_EVENTS : catalogue),
  TEST_EVENT,
];

const createUnknownTypeError = (param: string, problem: string, name: string, candidates: string[]) =>
  new ValidationError(
    param,
    `"${name}" ${problem}: did you mean "${closest(name, candidates)}"?`,
    'unknown_event_type',
  );

/** Throws unless each of `patterns` matches one of `types`. */
export function validateSubscription(types: EventType[], patterns: string[]): void {
  const names = types.map((type) => type.name);
  for (const pattern of patterns) {
    if (names.some((name) => matchesPattern(pattern, name))) continue;
    if (!pattern.includes('*')) throw createUnknownTypeError('events', 'is not an event type', pattern, names);
    const wildcards = names.filter((name) => name.includes('.')).map((name) => name.replace(/[^.]+$/, '*'));
    throw createUnknownTypeError('events', 'matches no event type', pattern, [...wildcards, '*']);
  }
}

/** Throws unless `event` may be published. `fieldPrefix` is its position in the request, such as `events[3].`. */
export function validateEvent(catalogue: Catalogue, event: { type: string; data: unknown }, fieldPrefix: string): void {
  if (event.type === TEST_EVENT_TYPE) {
    const problem = `"${TEST_EVENT_TYPE}" is sent only by an endpoint’s test request.`;
    throw new ValidationError(`${fieldPrefix}type`, problem, 'unknown_event_type');
  }
  const type = catalogue.find(({ name }) => name === event.type);
  if (!type) {
    const names = catalogue.map(({ name }) => name);
    throw createUnknownTypeError(`${fieldPrefix}type`, 'is not an event type', event.type, names);
  }
  const violation = type.findViolation?.(event.data);
  if (violation) {
    const problem = `${violation.problem}, by the schema of ${type.name}.`;
    throw new ValidationError(`${fieldPrefix}data${violation.path}`, problem);
  }
}
