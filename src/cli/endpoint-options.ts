// The options that set an endpoint's fields.
import type { Command, Option } from 'commander';
import type { EndpointChanges } from '../contract/endpoints.ts';
import type { CliContext } from './context.ts';
import { UsageError } from './errors.ts';
import { createEventsOption, createHeaderOption, createSingleOption, type MerchantOption } from './options.ts';
import { parseFilter, parsePositiveInteger } from './parsers.ts';

export interface SettingsOptions extends MerchantOption {
  events?: string[];
  description?: string;
  header?: Record<string, string> | false;
  maxConcurrency?: number;
  rateLimit?: number | false;
  ordered?: boolean;
  filter?: EndpointChanges['filter'] | false;
  clientCert?: string;
  clientKey?: string;
  caCert?: string;
  tls?: boolean;
  oauth2?: boolean;
  oauth2TokenUrl?: string;
  oauth2ClientId?: string;
  oauth2SecretFile?: string;
  oauth2Scope?: string;
  oauth2Audience?: string;
}

const DER_SEQUENCE_TAG = 0x30;

export const createFilterOption = (): Option =>
  createSingleOption(
    '--filter <json>',
    'conditions, as in \'[{"path":"amount","op":"gte","value":"1000"}]\'',
    parseFilter,
  );

export const addSettingsOptions = (command: Command): Command =>
  command
    .addOption(createEventsOption())
    .addOption(createFilterOption())
    .option('--description <text>', 'a description of the endpoint')
    .addOption(createHeaderOption('a custom header for each request'))
    .option('--max-concurrency <number>', 'the maximum number of requests in flight', parsePositiveInteger)
    .option('--rate-limit <number>', 'the maximum number of requests per second', parsePositiveInteger)
    .option('--ordered', 'send the events of one payment in order')
    .addOption(createSingleOption('--client-cert <file>', 'a client certificate and its chain, in PEM'))
    .addOption(createSingleOption('--client-key <file>', 'its private key (default: in the file of --client-cert)'))
    .addOption(createSingleOption('--ca-cert <file>', 'the private CA that issued the server’s certificate'))
    .addOption(createSingleOption('--oauth2-token-url <url>', 'the token endpoint for OAuth2 client credentials'))
    .addOption(createSingleOption('--oauth2-client-id <id>', 'the client id'))
    .addOption(createSingleOption('--oauth2-secret-file <file>', 'the client secret, or - for standard input'))
    .addOption(createSingleOption('--oauth2-scope <scope>', 'the scope to request'))
    .addOption(createSingleOption('--oauth2-audience <audience>', 'the audience to request'));

export async function readSecretFile(context: CliContext, path: string, optionName: string): Promise<string> {
  const { readInputText } = await import('./input.ts');
  const secret = (await readInputText(context, path, 'utf-8')).trim();
  if (!secret || /[\r\n]/.test(secret)) throw new UsageError(`${optionName} must contain one secret, on one line.`);
  return secret;
}

/** A binary file is sent as base64, so that the server's error says how to convert it. */
async function readPemFile(context: CliContext, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const { decodeInput, readInputBytes } = await import('./input.ts');
  const bytes = await readInputBytes(context, path);
  if (bytes.length === 0) throw new UsageError(`${path} is empty.`);
  return bytes[0] === DER_SEQUENCE_TAG && !bytes.includes('-----BEGIN')
    ? bytes.toString('base64')
    : decodeInput(bytes, path, 'latin1');
}

async function buildTls(
  context: CliContext,
  { clientCert, clientKey, caCert, tls }: SettingsOptions,
): Promise<EndpointChanges['tls']> {
  if (!(clientCert ?? clientKey ?? caCert)) return tls === false ? null : undefined;
  const client_certificate = await readPemFile(context, clientCert);
  return {
    client_certificate,
    client_key: (await readPemFile(context, clientKey)) ?? client_certificate,
    ca_certificate: await readPemFile(context, caCert),
  };
}

async function buildOAuth2(context: CliContext, options: SettingsOptions): Promise<EndpointChanges['oauth2']> {
  const {
    oauth2TokenUrl: token_url,
    oauth2ClientId: client_id,
    oauth2SecretFile,
    oauth2Scope: scope,
    oauth2Audience: audience,
  } = options;
  if (!(token_url ?? client_id ?? oauth2SecretFile ?? scope ?? audience))
    return options.oauth2 === false ? null : undefined;
  if (!token_url || !client_id || !oauth2SecretFile) {
    throw new UsageError('OAuth2 needs --oauth2-token-url, --oauth2-client-id and --oauth2-secret-file together.');
  }
  return {
    token_url,
    client_id,
    client_secret: await readSecretFile(context, oauth2SecretFile, '--oauth2-secret-file'),
    scope,
    audience,
  };
}

export async function buildSettings(context: CliContext, options: SettingsOptions): Promise<EndpointChanges> {
  const { events, description, header, maxConcurrency, rateLimit, ordered, filter } = options;
  return {
    events,
    description,
    ordered,
    filter: filter === false ? null : filter,
    headers: header === false ? {} : header,
    max_concurrency: maxConcurrency,
    rate_limit: rateLimit === false ? null : rateLimit,
    tls: await buildTls(context, options),
    oauth2: await buildOAuth2(context, options),
  };
}
