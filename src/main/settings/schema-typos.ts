// JSON Schema ignores unknown keywords and formats, so `requried` would silently disable a constraint. This module
// distinguishes probable mistakes from custom annotations such as `x-owner`.
import { distance } from 'fastest-levenshtein';

type Schema = Record<string, unknown>;

/** The names that the validator implements for the schema's draft. */
interface Dialect {
  keywords: string[];
  formats: string[];
}

/** Keywords whose value is a subschema or an array of subschemas. */
const SUBSCHEMA_KEYWORDS = [
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
];
/** Keywords whose value maps names to subschemas. */
const SUBSCHEMA_MAP_KEYWORDS = [
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
  '$defs',
  'definitions',
];
/** Constraints that only some drafts define. The other drafts would ignore them. */
const DRAFT_SPECIFIC_KEYWORDS = new Set([
  ...['prefixItems', 'additionalItems', 'unevaluatedItems', 'minContains', 'maxContains'],
  ...['unevaluatedProperties', 'dependentRequired', 'dependentSchemas'],
]);
/** Extensions, and common annotations that resemble a keyword. */
const ANNOTATION_PATTERN = /^(x-.*|example|comments?|notes?|\$anchor)$/i;
const MIN_ABBREVIATION_LENGTH = 3;

const isObject = (value: unknown): value is Schema => typeof value === 'object' && !!value && !Array.isArray(value);
const normalizeName = (name: string) => name.toLowerCase().replace(/[^a-z\d]/g, '');
const sortCharacters = (name: string) => [...name].sort().join('');

/** Returns the closest of `knownNames` that differs from `name` only by case, punctuation or a typing error. */
function findSimilarName(name: string, knownNames: string[]): string | undefined {
  const actual = normalizeName(name);
  const maxDistance = actual.length >= 7 ? 2 : 1;
  const getDistance = (known: string) => distance(actual, normalizeName(known));
  return knownNames
    .filter(
      (known) => getDistance(known) <= maxDistance || sortCharacters(normalizeName(known)) === sortCharacters(actual),
    )
    .sort((left, right) => getDistance(left) - getDistance(right))[0];
}

function describeKeywordMistake(keyword: string, value: unknown, { keywords }: Dialect): string | undefined {
  if (keywords.includes(keyword) || ANNOTATION_PATTERN.test(keyword)) return undefined;
  if (DRAFT_SPECIFIC_KEYWORDS.has(keyword)) return 'set "$schema" to a draft that defines it';
  const isAbbreviation = (known: string) => keyword.length >= MIN_ABBREVIATION_LENGTH && known.startsWith(keyword);
  const suggestion = findSimilarName(keyword, keywords) ?? keywords.find(isAbbreviation);
  if (suggestion) return `did you mean "${suggestion}"? Prefix a custom annotation with "x-"`;
  return isObject(value) && 'type' in value ? 'move it into "properties", or prefix it with "x-"' : undefined;
}

/** Throws if `schema` or a subschema has an unknown keyword or format that is probably a mistake. */
export function assertNoTypos(schema: unknown, dialect: Dialect, path = 'schema'): void {
  if (!isObject(schema)) return;
  const { format } = schema;
  if (typeof format === 'string' && !dialect.formats.includes(format)) {
    const suggestion = findSimilarName(format, dialect.formats);
    if (suggestion) throw new Error(`${path} has an unknown format: "${format}": did you mean "${suggestion}"?`);
  }
  for (const [keyword, value] of Object.entries(schema)) {
    const mistake = describeKeywordMistake(keyword, value, dialect);
    if (mistake) throw new Error(`${path} has an unknown keyword: "${keyword}": ${mistake}`);

    const isApplicator = SUBSCHEMA_KEYWORDS.includes(keyword);
    if (isApplicator ? Array.isArray(value) : SUBSCHEMA_MAP_KEYWORDS.includes(keyword)) {
      for (const [key, child] of Object.entries(value ?? {}))
        assertNoTypos(child, dialect, `${path}.${keyword}.${key}`);
    } else if (isApplicator) {
      assertNoTypos(value, dialect, `${path}.${keyword}`);
    }
  }
}
