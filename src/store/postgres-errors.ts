const CHECK_CREDENTIALS = 'Check the user and password, and that pg_hba.conf allows them from this host.';
const CREATE_DATABASE = 'Create the database, or correct its name.';
const GRANT_PRIVILEGES =
  'To create or migrate the schema, use a role that owns its tables and has USAGE and CREATE on it. Otherwise the ' +
  'role needs SELECT, INSERT, UPDATE and DELETE on all its tables.';
const TRUST_CA =
  'The server’s certificate is verified, also with sslmode=require. For a private CA, write ' +
  '?sslmode=verify-full&sslrootcert=/path/to/ca.pem';

/** Keyed by SQLSTATE or by Node.js error code. */
const REMEDY_BY_CODE: Record<string, string> = {
  '28000': CHECK_CREDENTIALS,
  '28P01': CHECK_CREDENTIALS,
  '3D000': CREATE_DATABASE,
  '3F000': GRANT_PRIVILEGES,
  '42501': GRANT_PRIVILEGES,
  DEPTH_ZERO_SELF_SIGNED_CERT: TRUST_CA,
  SELF_SIGNED_CERT_IN_CHAIN: TRUST_CA,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: TRUST_CA,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: TRUST_CA,
  CERT_HAS_EXPIRED: 'Renew the server’s certificate.',
  ERR_TLS_CERT_ALTNAME_INVALID:
    'Use a host name from the server’s certificate. To verify only its CA, write ' +
    '?sslmode=verify-ca&uselibpqcompat=true&sslrootcert=/path/to/ca.pem',
};

/** The errors of `pg` itself have no code, and PgBouncer sends 08P01 for permanent and temporary errors alike. */
const REMEDY_BY_MESSAGE: [RegExp, string][] = [
  [/authentication failed|client password must be/, CHECK_CREDENTIALS],
  [/^no such database/, CREATE_DATABASE],
  [/^unsupported startup parameter/, 'PgBouncer rejects this parameter. Remove it from the URL.'],
  [/^SSL required/, 'Add sslmode=verify-full to the URL.'],
  [/does not support SSL/, 'Enable TLS on the server, or remove sslmode from the URL.'],
];

/** Returns what to change if a misconfiguration causes `error`, or undefined if a retry might succeed. */
export const findRemedy = (error: Error & { code?: string }): string | undefined =>
  REMEDY_BY_CODE[error.code ?? ''] ?? REMEDY_BY_MESSAGE.find(([pattern]) => pattern.test(error.message))?.[1];
