import { expect, test } from 'vitest';
import { compileSchema } from '../../../src/main/settings/catalogue-schema.ts';

test.for([
  { 'x-owner': 'payments', 'x-meta': { type: 'team' }, example: { requried: 1 } },
  {
    owner: 'payments',
    version: 2,
    tags: ['billing'],
    name: 'Invoice',
    note: '',
    comment: '',
    externalDocs: { url: '' },
  },
  { properties: { amount: { type: ['string', 'number'], format: 'decimal', unit: 'EUR', nullable: false } } },
  { properties: { requried: {}, min: {} }, default: { tpye: 1 }, examples: [{ tpye: 1 }] },
  { properties: { a: {} }, patternProperties: { '^a': {} }, if: { required: ['a'] }, minContains: 1 },
  { $defs: { id: { $anchor: 'id', type: 'string' } }, properties: { id: { $ref: '#id' } } },
  { definitions: { id: { type: 'string' } }, properties: { id: { $ref: '#/definitions/id' } } },
])('accepts %j and enforces its constraints', (schema) => {
  const findViolation = compileSchema({ ...schema, required: ['id'] });
  expect([findViolation({ id: 'a' }), findViolation({})]).toEqual([undefined, { path: '.id', problem: 'is required' }]);
});

test.for([
  ['http://json-schema.org/draft-06/schema#', 'dependencies'],
  ['http://json-schema.org/draft-07/schema#', 'dependencies'],
  ['https://json-schema.org/draft-07/schema', 'dependencies'],
  ['https://json-schema.org/draft/2019-09/schema', 'dependentRequired'],
  ['https://json-schema.org/draft/2020-12/schema', 'dependentRequired'],
])('enforces a schema of %s', ([$schema, keyword]) => {
  const findViolation = compileSchema({ $schema, [keyword]: { a: ['b'] } });
  expect([findViolation({}), findViolation({ a: 1 })]).toEqual([undefined, { path: '.b', problem: 'is required' }]);
});

test.for([
  [{ requried: ['id'] }, 'schema has an unknown keyword: "requried": did you mean "required"?'],
  [{ Required: ['id'] }, 'did you mean "required"?'],
  [{ additional_properties: false }, 'did you mean "additionalProperties"?'],
  [{ ref: '#' }, 'did you mean "$ref"?'],
  [{ properties: { id: { tpye: 'string' } } }, 'schema.properties.id has an unknown keyword: "tpye"'],
  [{ anyOf: [{}, { items: { min: 1 } }] }, 'schema.anyOf.1.items has an unknown keyword: "min"'],
  [{ $defs: { id: { maxLenght: 1 } } }, 'did you mean "maxLength"?'],
  [{ type: 'object', amount: { type: 'string' } }, 'move it into "properties"'],
  [{ format: 'datetime' }, 'unknown format: "datetime": did you mean "date-time"?'],
  [{ $schema: 'http://json-schema.org/draft-07/schema#', prefixItems: [] }, 'a draft that defines it'],
  [{ $schema: 'http://json-schema.org/draft-04/schema#' }, 'must be draft 2020-12, 2019-09, 7 or 6'],
  [{ properties: { id: { type: 'String' } } }, 'schema is invalid: schema.properties.id.type must be one of ["array"'],
  [{ $async: true }, 'must not be $async'],
])('rejects %j', ([schema, expectedMessage]) => {
  expect(() => compileSchema(schema)).toThrow(expectedMessage);
});
