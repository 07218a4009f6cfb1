import { z } from 'zod';
import { CONSOLE_VIEWS, KEY_SCOPES, LANGUAGES, MERCHANT_KEY_SCOPES } from '../domain/enums.ts';
import {
  buildEnumSchema,
  buildIntegerSchema,
  buildNonEmptyTextSchema,
  buildPageSchema,
  buildTextSchema,
  id,
  PageQuery,
  timestamp,
} from './fields.ts';
import type { RouteTable } from './route.ts';

export const Merchant = z
  .object({
    id: z.string(),
    name: z.string(),
    notification_email: z.string().nullable(),
    language: z.enum(LANGUAGES).describe('The language of its emails.'),
    created_at: timestamp,
  })
  .meta({ id: 'Merchant' });
export type Merchant = z.infer<typeof Merchant>;

const grantedFields = {
  scopes: z.array(z.enum(KEY_SCOPES)),
  label: z.string().nullable().describe('Names the holder in the audit log.'),
};

export const SignInLink = z
  .object({ id: z.string(), ...grantedFields, expires_at: timestamp, created_at: timestamp })
  .meta({ id: 'ActiveSignInLink' });
export type SignInLink = z.infer<typeof SignInLink>;

export const buildScopesSchema = <const Names extends readonly [string, ...string[]]>(names: Names) =>
  z.array(buildEnumSchema(names)).min(1, 'must contain at least one scope');

const grantFields = {
  scopes: buildScopesSchema(MERCHANT_KEY_SCOPES).optional().describe('Defaults to `read` and `write`.'),
  label: buildNonEmptyTextSchema(200).optional().describe('Names the holder in the audit log.'),
};

export const ApiKey = z
  .object({
    id: z.string(),
    merchant_id: z.string(),
    hint: z.string().describe('The last characters of the key, for identification.'),
    ...grantedFields,
    created_at: timestamp,
  })
  .meta({ id: 'ApiKey' });
export type ApiKey = z.infer<typeof ApiKey>;

const importedKey = z
  .string()
  .trim()
  .regex(/^[!-~]{8,512}$/, 'must be 8 to 512 printable ASCII characters without spaces')
  .optional()
  .describe('An existing key to import. By default Payhook generates one.');

const MerchantChanges = z
  .strictObject({
    name: buildNonEmptyTextSchema(200),
    notification_email: buildTextSchema(254)
      .regex(/^[^\s@<>,;:"\\()[\]\p{Cc}]+@[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)+$/u, 'must be one email address')
      .nullable()
      .describe('Is told when an endpoint fails or recovers. Null stops the emails.'),
    language: z.preprocess(
      (value: string) => (/^\s*zh([-_](cn|hans))?\s*$/i.test(value) ? 'zh-CN' : value),
      buildEnumSchema(LANGUAGES),
    ),
  })
  .partial()
  .meta({ id: 'MerchantChanges' });
export type MerchantChanges = z.infer<typeof MerchantChanges>;

const plaintextKeyField = { api_key: z.string().describe('Returned only once. Payhook stores its hash.') };

export const merchantRoutes = {
  'POST /v1/merchants': {
    operationId: 'createMerchant',
    summary: 'Create a merchant',
    access: 'operator',
    scope: 'write',
    body: z
      .strictObject({ name: buildNonEmptyTextSchema(200), id: id.optional(), api_key: importedKey })
      .meta({ id: 'NewMerchant' }),
    status: 201,
    response: Merchant.extend(plaintextKeyField).meta({ id: 'MerchantWithKey' }),
  },
  'GET /v1/merchants': {
    operationId: 'listMerchants',
    summary: 'List merchants',
    access: 'operator',
    scope: 'read',
    query: PageQuery.extend({
      search: buildTextSchema(200).optional().describe('A substring of an id or a name, in any letter case.'),
    }),
    status: 200,
    response: buildPageSchema('MerchantPage', Merchant),
  },
  'GET /v1/merchants/{id}': {
    operationId: 'readMerchant',
    summary: 'Get a merchant',
    access: 'operator',
    scope: 'read',
    status: 200,
    response: Merchant,
  },
  'PATCH /v1/merchants/{id}': {
    operationId: 'changeMerchant',
    summary: 'Update a merchant',
    access: 'operator',
    scope: 'write',
    body: MerchantChanges,
    status: 200,
    response: Merchant,
  },
  'DELETE /v1/merchants/{id}': {
    operationId: 'eraseMerchant',
    summary: 'Erase a merchant',
    description: 'Cancels its non-terminal deliveries and deletes its keys, endpoints, secrets, events and responses.',
    access: 'operator',
    scope: 'erase',
    status: 204,
  },
  'POST /v1/merchants/{id}/keys': {
    operationId: 'addApiKey',
    summary: 'Add an API key',
    access: 'operator',
    scope: 'write',
    body: z.strictObject({ api_key: importedKey, ...grantFields }).meta({ id: 'NewApiKey' }),
    status: 201,
    unchangedDescription: 'The merchant already has the imported key.',
    response: ApiKey.extend(plaintextKeyField).meta({ id: 'CreatedApiKey' }),
  },
  'GET /v1/merchants/{id}/keys': {
    operationId: 'listApiKeys',
    summary: 'List API keys',
    access: 'operator',
    scope: 'read',
    query: PageQuery,
    status: 200,
    response: buildPageSchema('ApiKeyPage', ApiKey),
  },
  'DELETE /v1/merchants/{id}/keys/{key_id}': {
    operationId: 'revokeApiKey',
    summary: 'Revoke an API key',
    access: 'operator',
    scope: 'write',
    status: 204,
  },
  'POST /v1/merchants/{id}/sign_in_links': {
    operationId: 'createConsoleSignInLink',
    summary: 'Create a console sign-in link',
    description: 'The URL’s fragment contains a token that is scoped to this merchant and valid until `expires_at`.',
    access: 'operator',
    scope: 'write',
    body: z
      .strictObject({
        expires_in_seconds: buildIntegerSchema(1, 86_400).default(3600),
        view: buildEnumSchema(CONSOLE_VIEWS).optional().describe('The view that the link opens.'),
        ...grantFields,
      })
      .meta({ id: 'NewSignInLink' }),
    status: 201,
    response: SignInLink.extend({ url: z.string() }).meta({ id: 'SignInLink' }),
  },
  'GET /v1/merchants/{id}/sign_in_links': {
    operationId: 'listSignInLinks',
    summary: 'List the sign-in links that have not expired',
    access: 'operator',
    scope: 'read',
    query: PageQuery,
    status: 200,
    response: buildPageSchema('SignInLinkPage', SignInLink),
  },
  'DELETE /v1/merchants/{id}/sign_in_links/{link_id}': {
    operationId: 'revokeSignInLink',
    summary: 'Revoke a sign-in link',
    access: 'operator',
    scope: 'write',
    status: 204,
  },
} as const satisfies RouteTable;
