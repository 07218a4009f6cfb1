import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { readCatalogue } from '../../../src/main/settings/catalogue-file.ts';
import { createTest } from '../../support/in-process.ts';
import { createTempDirectory } from '../../support/processes.ts';
import { buildEvent, expectedError, listAll } from './support.ts';

const CATALOGUE = join(import.meta.dirname, 'event-types.json');

const test = createTest({ PAYHOOK_EVENT_TYPES: CATALOGUE });

function writeCatalogueFile(content: unknown) {
  const file = join(createTempDirectory('catalogue'), 'event-types.json');
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}

describe('a custom catalogue', () => {
  test('replaces the built-in types', async ({ payhook, merchant }) => {
    const [paid] = JSON.parse(readFileSync(CATALOGUE, 'utf8'));

    expect(await listAll(merchant, '/v1/event_types')).toMatchObject([
      paid,
      { name: 'invoice.line.added', description: '', example: {}, schema: null },
      { name: 'webhook.test' },
    ]);
    expect(await payhook.operator.post('/v1/events', buildEvent(merchant, { type: 'payment.paid' }))).toMatchObject(
      expectedError(400, {
        code: 'unknown_event_type',
        message: expect.stringContaining('did you mean "invoice.paid"?'),
      }),
    );
  });

  test('defines which patterns are valid, at any depth', async ({ merchant, receiver }) => {
    const subscribe = (pattern: string) =>
      merchant.post('/v1/webhook_endpoints', { url: receiver.url, events: [pattern], enabled: false });
    await subscribe('invoice.*');
    await subscribe('invoice.line.*');

    expect(await subscribe('payment.*')).toMatchObject(expectedError(400, { param: 'events' }));
    expect((await merchant.publish({ type: 'invoice.line.added' })).deliveries).toHaveLength(2);
    expect((await merchant.publish({ type: 'invoice.paid', data: { invoice_id: 1 } })).deliveries).toHaveLength(1);
  });

  test('has its schemas enforced, with errors that name the field', async ({ payhook: { operator }, merchant }) => {
    const buildInvoiceEvent = (data: object) =>
      buildEvent(merchant, { type: 'invoice.paid', data: { invoice_id: 'i', ...data } });

    for (const [data, param, problem] of [
      [{ invoice_id: undefined }, 'data.invoice_id', 'is required'],
      [{ invoice_id: true }, 'data.invoice_id', 'must match a schema in anyOf'],
      [{ amount: '1.00' }, 'data.amount', 'must be number'],
      [{ amount: 1.005 }, 'data.amount', 'must be multiple of 0.01'],
      [{ currency: 'eur' }, 'data.currency', 'must be one of ["EUR","USD"]'],
      [{ paid_at: 'today' }, 'data.paid_at', 'must match format'],
      [{ lines: [{ sku: 1 }, {}] }, 'data.lines[1].sku', 'is required'],
      [{ note: '' }, 'data.note', 'is not allowed'],
    ]) {
      expect(await operator.post('/v1/events', buildInvoiceEvent(data))).toMatchObject(
        expectedError(400, { param, message: expect.stringContaining(`${param} ${problem}`) }),
      );
      expect(
        await operator.post('/v1/events/batch', { events: [buildInvoiceEvent({}), buildInvoiceEvent(data)] }),
      ).toMatchObject(expectedError(400, { param: `events[1].${param}` }));
    }
    expect(await listAll(merchant, '/v1/events')).toEqual([]);

    const events = [0.07, 1.1, 19.99, 1_234_567.89].map((amount) => buildInvoiceEvent({ amount }));
    expect((await operator.post('/v1/events/batch', { events })).status).toBe(202);
  });

  test('fails the start-up if it is invalid, and the message names the entry', async ({ launch }) => {
    const file = writeCatalogueFile([{ name: 'a.b' }, { name: 'a.c', schema: { requried: ['id'] } }]);

    await expect(launch({ PAYHOOK_EVENT_TYPES: file })).rejects.toThrow(
      /PAYHOOK_EVENT_TYPES .*entry 2 \(a\.c\): .*unknown keyword: "requried"/,
    );
  });

  test.for([
    ['', 'must be a JSON array'],
    [{ name: 'a' }, 'must be a JSON array'],
    ['[\n{"name":"a"}\n{"name":"b"}]', 'CommaExpected at line 3, column 1'],
    [[{ name: 'a' }, { name: 'a' }], 'entry 2 (a): name appears twice'],
    [[{ description: 'a' }], 'entry 1: name is required'],
    [[{ name: 'invoice.paidLate' }], 'entry 1 (invoice.paidLate): name must be lower-case'],
    [[{ name: 'invoice.*' }], 'entry 1 (invoice.*): name must be'],
    [[{ name: 'webhook.test' }], 'is reserved'],
    [[{ name: 'a', shema: {} }], '"shema"'],
    [[{ name: 'a', schema: { type: 'text' } }], 'entry 1 (a): schema is invalid'],
    [[{ name: 'a', schema: { $ref: 'other.json' } }], 'other.json'],
    [[{ name: 'a', schema: { required: ['id'] }, example: {} }], 'entry 1 (a): example.id is required'],
  ])('%j is rejected with "%s"', ([content, message]) => {
    expect(() => readCatalogue(writeCatalogueFile(content))).toThrow(message);
  });

  test('may have a byte-order mark, comments and trailing commas', () => {
    const buildEventJson =
      '\uFEFF// Ours\r\n[{"name": " a.b ", "description": "Café", "example": null, "schema": null},]\r\n';

    for (const encoding of ['utf8', 'utf16le'] as const) {
      expect(readCatalogue(writeCatalogueFile(Buffer.from(buildEventJson, encoding)))).toEqual([
        { name: 'a.b', description: 'Café', example: {}, schema: null },
      ]);
    }
    expect(() => readCatalogue(writeCatalogueFile(Buffer.from(buildEventJson.slice(1), 'latin1')))).toThrow('utf-8');
  });

  test('may contain draft 7 schemas', () => {
    const schema = { $schema: 'http://json-schema.org/draft-07/schema#', dependencies: { a: ['b'] } };
    const [{ findViolation }] = readCatalogue(writeCatalogueFile([{ name: 'a', schema }]));

    expect([findViolation({}), findViolation({ a: 1 })]).toEqual([undefined, { path: '.b', problem: 'is required' }]);
  });
});
