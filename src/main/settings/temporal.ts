import { readFileSync } from 'node:fs';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { TemporalSettings } from '../../temporal/connection.ts';
import { normalizeEnvValue, type Parser, type Reader } from './environment.ts';
import {
  parseBoolean,
  parseHeaderValue,
  parseHost,
  parseHostAndPort,
  parseReadablePath,
  parseText,
} from './parsers.ts';
import { parseCertificatePem, parsePrivateKeyPem } from './pem.ts';

/** Returns a parser of a path, which validates the file's content with `parseContent`. */
function createFileParser(parseContent: Parser<unknown>): Parser<string> {
  return (value) => {
    const path = parseReadablePath(value);
    parseContent(readFileSync(path, 'utf8'));
    return path;
  };
}

/** Temporal's loader validates none of these: it reads `TEMPORAL_TLS=True` as false. */
const PARSERS: Record<string, Parser<string | boolean>> = {
  TEMPORAL_ADDRESS: parseHostAndPort,
  TEMPORAL_NAMESPACE: parseText,
  TEMPORAL_API_KEY: parseHeaderValue,
  TEMPORAL_TLS: parseBoolean,
  TEMPORAL_TLS_SERVER_NAME: parseHost,
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: createFileParser(parseCertificatePem),
  TEMPORAL_TLS_SERVER_CA_CERT_DATA: parseCertificatePem,
  TEMPORAL_TLS_CLIENT_CERT_PATH: createFileParser(parseCertificatePem),
  TEMPORAL_TLS_CLIENT_CERT_DATA: parseCertificatePem,
  TEMPORAL_TLS_CLIENT_KEY_PATH: createFileParser(parsePrivateKeyPem),
  TEMPORAL_TLS_CLIENT_KEY_DATA: parsePrivateKeyPem,
  TEMPORAL_CONFIG_FILE: parseReadablePath,
  TEMPORAL_PROFILE: parseText,
};

/** Validates the PEM values after loading, since those of a profile have not been through `PARSERS`. */
function validateProfilePem({ tls }: TemporalSettings['connection']): void {
  if (typeof tls !== 'object' || tls === null) return;
  const fields = [
    ['server_ca_cert', tls.serverRootCACertificate, parseCertificatePem],
    ['client_cert', tls.clientCertPair?.crt, parseCertificatePem],
    ['client_key', tls.clientCertPair?.key, parsePrivateKeyPem],
  ] as const;
  for (const [name, bytes, parse] of fields) {
    try {
      if (bytes) parse(new TextDecoder().decode(bytes));
    } catch (cause) {
      throw new Error(`${name} ${(cause as Error).message}`, { cause });
    }
  }
}

/** Reads the connection settings as Temporal's tools do: environment variables override a profile in temporal.toml. */
export function readTemporalSettings(env: NodeJS.ProcessEnv, { readOptional, reportError }: Reader): TemporalSettings {
  const overrideEnvVars: Record<string, string> = {};
  for (const name of new Set([...Object.keys(PARSERS), ...Object.keys(env)])) {
    const parse = PARSERS[name];
    const value = parse ? readOptional(name, parse) : normalizeEnvValue(env[name]);
    if (value !== undefined) overrideEnvVars[name] = String(value);
  }

  const isClientPemSet = (kind: string) =>
    ['PATH', 'DATA'].some((suffix) => normalizeEnvValue(env[`TEMPORAL_TLS_CLIENT_${kind}_${suffix}`]));
  if (isClientPemSet('CERT') !== isClientPemSet('KEY')) {
    reportError('TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH (or their _DATA) must be set together');
  }

  try {
    const { connectionOptions, namespace = 'default' } = loadClientConnectConfig({ overrideEnvVars });
    const connection = { ...connectionOptions, address: connectionOptions.address ?? 'localhost:7233' };
    validateProfilePem(connection);
    return { connection, namespace };
  } catch (error) {
    reportError(`TEMPORAL_PROFILE, TEMPORAL_CONFIG_FILE or TEMPORAL_TLS_*: ${(error as Error).message}`);
    return { connection: { address: '' }, namespace: '' };
  }
}
