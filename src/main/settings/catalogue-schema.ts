import { Ajv, type ErrorObject, type Options } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import type { EventType } from '../../domain/catalogue.ts';
import { assertNoTypos } from './schema-typos.ts';

const AJV_OPTIONS: Options = {
  // Strict mode rejects valid schemas. `assertNoTypos` replaces its check for unknown keywords and formats.
  strict: false,
  logger: false,
  // In exact binary floating point, 0.07 is not a multiple of 0.01.
  multipleOfPrecision: 4,
};

/** By the draft's name in `$schema`. Draft 7 is a superset of draft 6. */
const VALIDATOR_CLASSES = new Map([
  ['2020-12', Ajv2020],
  ['2019-09', Ajv2019],
  ['07', Ajv],
  ['06', Ajv],
]);

function createValidator(schemaUri: unknown): Ajv {
  const draft = schemaUri === undefined ? '2020-12' : /\/draft[-/]([\d-]+)\/schema#?$/.exec(String(schemaUri))?.[1];
  const Validator = VALIDATOR_CLASSES.get(draft ?? '');
  if (!Validator) throw new Error(`schema.$schema must be draft 2020-12, 2019-09, 7 or 6, not "${schemaUri}"`);
  return formats.default(new Validator(AJV_OPTIONS));
}

/** Converts a JSON Pointer to the suffix of a field name, such as `.items[0].sku`. */
const toFieldPath = (pointer: string) =>
  pointer
    .replace(/\/(\d+)(?=\/|$)/g, '[$1]')
    .replaceAll('/', '.')
    .replaceAll('~1', '/')
    .replaceAll('~0', '~');

function toViolation({ instancePath, params, message = 'is invalid' }: ErrorObject) {
  const path = toFieldPath(instancePath);
  const { missingProperty, allowedValues } = params;
  const unknownProperty = params.additionalProperty ?? params.unevaluatedProperty;
  if (unknownProperty !== undefined) return { path: `${path}.${unknownProperty}`, problem: 'is not allowed' };
  if (missingProperty !== undefined) return { path: `${path}.${missingProperty}`, problem: 'is required' };
  return { path, problem: allowedValues ? `must be one of ${JSON.stringify(allowedValues)}` : message };
}

/** Compiles a JSON Schema to a function that returns the violation in its input, if any. Throws if it is invalid. */
export function compileSchema({ $schema, ...schema }: Record<string, unknown>): EventType['findViolation'] {
  const ajv = createValidator($schema);
  assertNoTypos(schema, { keywords: Object.keys(ajv.RULES.keywords), formats: Object.keys(ajv.formats) });
  const [metaSchemaError] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
  if (metaSchemaError) {
    const { path, problem } = toViolation(metaSchemaError);
    throw new Error(`schema is invalid: schema${path} ${problem}`);
  }
  const validate = ajv.compile(schema);
  if ('$async' in validate) throw new Error('schema must not be $async');
  return (data) => {
    // The last error is the decisive one. Earlier errors come from the alternatives of an `anyOf`.
    const error = validate(data) ? undefined : validate.errors?.at(-1);
    return error && toViolation(error);
  };
}
