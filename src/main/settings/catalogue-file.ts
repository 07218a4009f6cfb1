import { readFileSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding.js';
import { parse, printParseErrorCode, visit } from 'jsonc-parser';
import { z } from 'zod';
import type { Catalogue, EventType } from '../../domain/catalogue.ts';
import { TEST_EVENT_TYPE } from '../../domain/enums.ts';
import { compileSchema } from './catalogue-schema.ts';

const trimmedText = z
  .string({ error: ({ input }) => (input === undefined ? 'is required' : 'must be a string') })
  .trim();
const jsonObject = z.record(z.string(), z.unknown(), 'must be a JSON object');

const CatalogueEntry = z.strictObject({
  // Upper case is rejected, not converted: receivers would get a different `type` from the one in the file.
  name: trimmedText
    .max(128, 'must be at most 128 characters')
    .regex(/^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/, 'must be lower-case words of a-z, 0-9, _ and -, joined by dots')
    .refine((name) => name !== TEST_EVENT_TYPE, 'is reserved for test events'),
  description: trimmedText.nullish(),
  example: jsonObject.nullish(),
  schema: jsonObject.nullish(),
});

function parseEntry(raw: unknown): EventType {
  const parsed = CatalogueEntry.safeParse(raw);
  if (!parsed.success) {
    throw new Error(parsed.error.issues.map((issue) => `${issue.path.join('.')} ${issue.message}`.trim()).join('; '));
  }
  const { name, description, example, schema } = parsed.data;
  const findViolation = schema ? compileSchema(schema) : undefined;
  const violation = example && findViolation?.(example);
  if (violation) throw new Error(`example${violation.path} ${violation.problem}`);
  return { name, description: description ?? '', example: example ?? {}, schema: schema ?? null, findViolation };
}

/** Reads JSON that may contain comments and trailing commas. */
function readJsonFile(file: string): unknown {
  const bytes = readFileSync(file);
  const source = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  function throwSyntaxError(code: number, _offset: number, _length: number, line: number, column: number): never {
    throw new Error(`is not valid JSON: ${printParseErrorCode(code)} at line ${line + 1}, column ${column + 1}`);
  }
  visit(source, { onError: throwSyntaxError }, { allowTrailingComma: true, allowEmptyContent: true });
  return parse(source);
}

/** Reads a custom catalogue: a JSON array of event types. An error message identifies the invalid entry. */
export function readCatalogue(file: string): Catalogue {
  const entries = readJsonFile(file);
  if (!Array.isArray(entries) || entries.length === 0)
    throw new Error('must be a JSON array of one or more event types');

  const catalogue: Catalogue = [];
  for (const [index, raw] of entries.entries()) {
    try {
      const eventType = parseEntry(raw);
      if (catalogue.some(({ name }) => name === eventType.name)) throw new Error('name appears twice');
      catalogue.push(eventType);
    } catch (cause) {
      const name = typeof raw?.name === 'string' ? ` (${raw.name})` : '';
      throw new Error(`entry ${index + 1}${name}: ${(cause as Error).message}`, { cause });
    }
  }
  return catalogue;
}
