// An endpoint's filter: conditions on an event's data, all of which must hold.
import Big from 'big.js';
import type { FilterOperator } from './enums.ts';
import { ValidationError } from './errors.ts';
import { createDataReader, SourceNumber } from './event-data.ts';

type Scalar = string | number | boolean | null;

export interface Condition {
  path: string;
  op: FilterOperator;
  value: Scalar | Scalar[];
}

interface Operand {
  value: unknown;
  /** Parsed at the first comparison. Null if `value` is not numeric. */
  decimal?: Big | null;
}

const DECIMAL_PATTERN = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** Big stores an exponent as a double, which is exact up to here. An event's exponent may be any size beyond it. */
const MAX_EXPONENT = 1e9;

/** Big keeps digits and exponent apart, so a comparison takes time for the digits alone. */
export function parseDecimal(value: unknown): Big | null {
  const text =
    value instanceof SourceNumber
      ? value.text
      : typeof value === 'number' || typeof value === 'string'
        ? String(value).trim()
        : '';
  return DECIMAL_PATTERN.test(text) ? new Big(text.replace(/^\+/, '')) : null;
}

/** Throws a `ValidationError` for a value that its operator cannot take. */
export function validateFilter(conditions: Condition[]): void {
  for (const [index, { op, value }] of conditions.entries()) {
    const problem = findValueProblem(op, value);
    if (problem) throw new ValidationError(`filter[${index}].value`, `${problem} for the operator ${op}`);
  }
}

function findValueProblem(op: FilterOperator, value: Condition['value']): string | false {
  switch (op) {
    case 'exists':
      return typeof value !== 'boolean' && 'must be true or false';
    case 'prefix':
      return (typeof value !== 'string' || value === '') && 'must be a non-empty string';
    case 'in':
      return !(Array.isArray(value) && value.length > 0) && 'must be a non-empty array';
    case 'eq':
    case 'ne':
      return Array.isArray(value) && 'must not be an array';
    default:
      return (
        !(Math.abs(parseDecimal(value)?.e ?? Number.NaN) <= MAX_EXPONENT) &&
        'must be a decimal number, such as "1000.50",'
      );
  }
}

/** Two strings are equal as text, so that "007" is not "7". A number equals a number or string of the same value. */
function isEqual(actual: Operand, expected: Scalar): boolean {
  if (!(actual.value instanceof SourceNumber) && typeof expected !== 'number') return actual.value === expected;
  return compare(actual, parseDecimal(expected)) === 0;
}

/** Returns NaN, for which every comparison is false, unless both are numeric. */
function compare(actual: Operand, expected: Big | null): number {
  if (actual.decimal === undefined) actual.decimal = parseDecimal(actual.value);
  return actual.decimal && expected ? actual.decimal.cmp(expected) : Number.NaN;
}

/** The events of one transaction are tested against the same conditions. */
const boundsByCondition = new WeakMap<Condition, Big | null>();
const parseBound = ({ value }: Condition): Big | null => parseDecimal(value);

function isSatisfied(actual: Operand, condition: Condition): boolean {
  const { op, value } = condition;
  switch (op) {
    case 'exists':
      return (actual.value !== undefined) === value;
    case 'prefix': {
      const text = actual.value instanceof SourceNumber ? actual.value.text : actual.value;
      return typeof text === 'string' && text.startsWith(value as string);
    }
    case 'in':
      return (value as Scalar[]).some((item) => isEqual(actual, item));
    case 'eq':
    case 'ne':
      return isEqual(actual, value as Scalar) === (op === 'eq');
    default: {
      const order = compare(actual, boundsByCondition.getOrInsertComputed(condition, parseBound));
      return order === 0 ? op === 'gte' || op === 'lte' : op.startsWith('gt') ? order > 0 : order < 0;
    }
  }
}

/** Returns a function that finds the first condition that the event with `body` fails. It reads each path once. */
export function createFilterMatcher(body: Buffer): (conditions: Condition[] | null) => Condition | undefined {
  const readData = createDataReader(body);
  const operands = new Map<string, Operand>();
  const readOperand = (path: string): Operand => ({ value: readData(path) });
  return (conditions) =>
    conditions?.find((condition) => !isSatisfied(operands.getOrInsertComputed(condition.path, readOperand), condition));
}
