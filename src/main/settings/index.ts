import { join, resolve } from 'node:path';
import { BUILT_IN_CATALOGUE, type Catalogue } from '../../domain/catalogue.ts';
import type { Mode } from '../../domain/enums.ts';
import { DEFAULT_USER_AGENT } from '../../signing/request.ts';
import type { DatabaseLocation } from '../../store/database.ts';
import { LOG_LEVELS } from '../../telemetry/logger.ts';
import { getDataDirectory } from './data-dir.ts';
import { createReader, type Reader } from './environment.ts';
import {
  createDurationParser,
  createEnumParser,
  createIntegerParser,
  createListParser,
  parseBaseUrl,
  parseDnsServer,
  parseDurationList,
  parseEncryptionKey,
  parseHeaderValue,
  parseHost,
  parseHttpUrl,
  parseListenPort,
  parseLongDuration,
  parseNetwork,
  parseNetworkText,
  parseOperatorKeys,
  parsePostgresUrl,
  parseReadablePath,
  parseText,
} from './parsers.ts';
import { readBrand, readEmailSettings, readFrameAncestors } from './presentation.ts';
import { readTemporalSettings } from './temporal.ts';

export type Settings = Awaited<ReturnType<typeof readSettings>>;

/** Read by `payhook dev`, `payhook rekey`, `payhook relay` and the client commands. */
const OTHER_SETTING_NAMES = [
  'PAYHOOK_DATA_DIR',
  'PAYHOOK_TEMPORAL_PORT',
  'PAYHOOK_TEMPORAL_UI_PORT',
  'PAYHOOK_NEW_ENCRYPTION_KEY',
  'PAYHOOK_URL',
  'PAYHOOK_API_KEY',
  'PAYHOOK_MODE',
  'PAYHOOK_RELAY_SOURCE_URL',
  'PAYHOOK_RELAY_METRICS_PORT',
];
const DEFAULT_PORT = 8080;

export function readDatabase(env: NodeJS.ProcessEnv, { readOptional } = createReader(env)): DatabaseLocation {
  const url = readOptional('PAYHOOK_DATABASE_URL', parsePostgresUrl);
  return url ? { kind: 'postgres', url } : { kind: 'sqlite', file: resolve(join(getDataDirectory(env), 'payhook.db')) };
}

async function loadCatalogue({ readOptional, reportError }: Reader): Promise<Catalogue> {
  const file = readOptional('PAYHOOK_EVENT_TYPES', parseReadablePath);
  try {
    // Imported lazily: Ajv is slow to load, and the built-in catalogue does not need it.
    if (file) return (await import('./catalogue-file.ts')).readCatalogue(file);
  } catch (error) {
    reportError(`PAYHOOK_EVENT_TYPES (${file}): ${(error as Error).message}`);
  }
  return BUILT_IN_CATALOGUE;
}

/** Reads all server settings from `env`. Throws one error with a line for each invalid setting. `mode` overrides PAYHOOK_MODE. */
export async function readSettings(env: NodeJS.ProcessEnv, mode?: Mode) {
  const errorMessages: string[] = [];
  const reader = createReader(env, (message) => errorMessages.push(message));
  const { read, readOptional } = reader;
  const settings = {
    mode: mode ?? read('PAYHOOK_MODE', createEnumParser(['live', 'sandbox']), 'live'),
    host: read('PAYHOOK_HOST', parseHost, '127.0.0.1'),
    port: readOptional('PAYHOOK_PORT', parseListenPort) ?? DEFAULT_PORT,
    publicUrl: readOptional('PAYHOOK_PUBLIC_URL', parseBaseUrl),
    brand: readBrand(reader),
    frameAncestors: readFrameAncestors(reader),
    email: readEmailSettings(reader),
    database: readDatabase(env, reader),
    databasePoolSize: read('PAYHOOK_DATABASE_POOL_SIZE', createIntegerParser(4, 1000), '16'),
    /** Requests a second per merchant and process. The burst is twice this. */
    apiRateLimit: read('PAYHOOK_API_RATE_LIMIT', createIntegerParser(1, 1_000_000), '100'),
    operatorKeys: read('PAYHOOK_OPERATOR_KEY', parseOperatorKeys),
    encryptionKey: read('PAYHOOK_ENCRYPTION_KEY', parseEncryptionKey),
    logLevel: read('PAYHOOK_LOG_LEVEL', createEnumParser(LOG_LEVELS), 'info'),

    temporal: readTemporalSettings(env, reader),
    taskQueue: read('PAYHOOK_TASK_QUEUE', parseText, 'payhook'),
    temporalUiUrl: readOptional('PAYHOOK_TEMPORAL_UI_URL', parseBaseUrl),
    firstAttempt: read('PAYHOOK_FIRST_ATTEMPT', createEnumParser(['workflow', 'direct']), 'workflow'),
    dispatchPace: read('PAYHOOK_DISPATCH_PACE', createIntegerParser(1, 256), '16'),
    concurrency: read('PAYHOOK_CONCURRENCY', createIntegerParser(2, 10_000), '512'),

    policy: {
      scheduleMs: read('PAYHOOK_RETRY_SCHEDULE', parseDurationList, '1m,5m,15m,1h,3h,6h,12h,24h,24h'),
      windowMs: read('PAYHOOK_RETRY_WINDOW', parseLongDuration, '72h'),
      clientErrorLimit: read('PAYHOOK_CLIENT_ERROR_LIMIT', createIntegerParser(1, 1000), '3'),
    },
    timeoutMs: read('PAYHOOK_TIMEOUT', createDurationParser({ max: '60s' }), '5s'),
    userAgent: read('PAYHOOK_USER_AGENT', parseHeaderValue, DEFAULT_USER_AGENT),
    catalogue: await loadCatalogue(reader),

    allowNetworks: readOptional('PAYHOOK_ALLOW_NETWORKS', createListParser(parseNetwork)) ?? [],
    dnsServers: readOptional('PAYHOOK_DNS_SERVERS', createListParser(parseDnsServer)) ?? [],
    egressProxy: readOptional('PAYHOOK_EGRESS_PROXY', parseHttpUrl),
    egressIps: readOptional('PAYHOOK_EGRESS_IPS', createListParser(parseNetworkText)) ?? [],

    retentionMs: read('PAYHOOK_RETENTION', parseLongDuration, '90d'),
    /** Undefined retains all audit log entries. */
    auditRetentionMs: readOptional('PAYHOOK_AUDIT_RETENTION', parseLongDuration),
    disableAfterMs: read('PAYHOOK_DISABLE_AFTER', parseLongDuration, '5d'),
    secretMaxAgeMs: read('PAYHOOK_SECRET_MAX_AGE', parseLongDuration, '90d'),
    sweepIntervalMs: read('PAYHOOK_SWEEP_INTERVAL', createDurationParser({ max: '1d' }), '30s'),
  };
  const unknownNames = reader.findUnknownNames(OTHER_SETTING_NAMES);
  if (errorMessages.length > 0) throw new Error(errorMessages.join('\n'));
  return { ...settings, unknownNames };
}
