// The parts of OpenAPI 3.1 that the page renders.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface MessageObject {
  description?: string;
  content?: Record<string, { schema?: Schema; example?: object }>;
}

interface Operation {
  summary: string;
  description?: string;
  tags?: string[];
  'x-access'?: string;
  /** Empty for an operation that requires no authentication. */
  security?: object[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: MessageObject;
  responses?: Record<string, MessageObject>;
}

type PathItems = Record<string, Record<string, Operation>>;

export interface ApiDocument {
  info: { title: string; version: string; description?: string };
  paths: PathItems;
  /** The requests that Payhook sends, by name. */
  webhooks?: PathItems;
}

export interface ApiOperation extends Operation {
  method: string;
  /** For a webhook, its name. */
  path: string;
  anchor: string;
  isWebhook: boolean;
}

/** Fetches the OpenAPI document and dereferences each `$ref`. The document has no recursive schemas. */
export async function loadDocument(): Promise<ApiDocument> {
  const response = await fetch('openapi.json');
  if (!response.ok) throw new Error(`GET /openapi.json failed with status ${response.status}.`);
  const document = await response.json();

  const dereference = (value: unknown): unknown =>
    JSON.parse(JSON.stringify(value), (_, node) => {
      if (typeof node?.$ref !== 'string') return node;
      const { $ref, ...siblings } = node;
      const segments: string[] = $ref.split('/').slice(1);
      return dereference({ ...segments.reduce((parent, segment) => parent[segment], document), ...siblings });
    });
  return dereference(document) as ApiDocument;
}

const listOperations = (pathItems: PathItems, isWebhook: boolean): ApiOperation[] =>
  Object.entries(pathItems).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => {
      const anchor = (isWebhook ? `webhook/${path}` : `${method}${path}`).replace(/[{}]/g, '').replaceAll('/', '-');
      return { ...operation, method: method.toUpperCase(), path, anchor, isWebhook };
    }),
  );

/** Groups the operations of `paths` and `webhooks` by their first tag, in document order. */
export function groupOperations({ paths, webhooks = {} }: ApiDocument): [tag: string, operations: ApiOperation[]][] {
  const groups = new Map<string, ApiOperation[]>();
  for (const operation of [...listOperations(paths, false), ...listOperations(webhooks, true)]) {
    const tag = operation.tags?.[0] ?? '';
    groups.set(tag, [...(groups.get(tag) ?? []), operation]);
  }
  return [...groups];
}

export const getJsonSchema = (message: MessageObject | undefined): Schema | undefined =>
  message?.content?.['application/json']?.schema;

const getVariants = (schema: Schema) => schema.anyOf ?? [schema];

/** Returns the object schema nested in `schema`: itself, its array items or its non-null variant. */
export const findObjectSchema = (schema: Schema): Schema | undefined =>
  getVariants(schema)
    .map((variant) => variant.items ?? variant)
    .find(({ properties }) => properties);

export const getEnumValues = (schema: Schema): unknown[] =>
  getVariants(schema).flatMap((variant) => variant.enum ?? []);

export const formatType = (schema: Schema): string =>
  getVariants(schema)
    .flatMap((variant) => {
      if ('const' in variant) return JSON.stringify(variant.const);
      return variant.items ? `${formatType(variant.items)}[]` : (variant.format ?? variant.type ?? 'any');
    })
    .join(' | ');
