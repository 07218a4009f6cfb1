import { expect, test } from 'vitest';
import { classifyFailure } from '../../../src/domain/failure-classification.ts';

const buildCases = (expectedClass, source, codes, fields = {}) =>
  codes.map((code) => [{ source, code, ...fields }, expectedClass]);

const buildProxyCase = (expectedClass, status, fields = {}) => [
  { source: 'proxyResponse', status, hasAuthChallenge: false, errorType: undefined, ...fields },
  expectedClass,
];

const RESOLVER_ERROR_CODES = ['EREFUSED', 'ESERVFAIL', 'ETIMEOUT', 'ECONNREFUSED', 'EBADRESP'];

test.for([
  ...buildCases('receiver', 'socket', [
    'ECONNREFUSED',
    'ECONNRESET',
    'EHOSTUNREACH',
    'CERT_HAS_EXPIRED',
    'UND_ERR_SOCKET',
  ]),
  ...buildCases('infrastructure', 'socket', ['EMFILE', 'ENFILE', 'ENOMEM', 'ENOBUFS']),

  ...buildCases('receiver', 'dns', ['ENOTFOUND', 'ENODATA', ...RESOLVER_ERROR_CODES], { isResolverResponsive: true }),
  ...buildCases('infrastructure', 'dns', RESOLVER_ERROR_CODES, { isResolverResponsive: false }),
  ...buildCases('infrastructure', 'dns', ['ENOMEM', 'ECANCELLED'], { isResolverResponsive: true }),

  ...buildCases('receiver', 'proxySocket', ['ABORT_ERR', 'ECONNRESET'], { isProxyResponsive: true }),
  ...buildCases('infrastructure', 'proxySocket', ['ABORT_ERR', 'ECONNRESET', 'ECONNREFUSED'], {
    isProxyResponsive: false,
  }),
  ...buildCases('infrastructure', 'proxySocket', ['ECONNREFUSED', 'ENOTFOUND', 'EMFILE'], { isProxyResponsive: true }),

  ...[403, 407, 500, 502, 504].map((status) => buildProxyCase('receiver', status)),
  ...[401, 407].map((status) => buildProxyCase('infrastructure', status, { hasAuthChallenge: true })),
  ...[429, 503].map((status) => buildProxyCase('infrastructure', status)),
  ...['ERR_CONNECT_FAIL', 'connection_refused', 'destination_unavailable'].map((errorType) =>
    buildProxyCase('receiver', 503, { errorType }),
  ),
  ...['ERR_SHUTTING_DOWN', 'ERR_CANNOT_FORWARD', 'connection_limit_reached'].map((errorType) =>
    buildProxyCase('infrastructure', 503, { errorType }),
  ),

  // A NUL in text, an untranslatable character, a unique violation, an index row that is too large.
  ...buildCases('permanent', 'postgres', ['22021', '22P05', '23505', '54000']),
  // No response, a lost connection, a read-only transaction, a serialization failure, a deadlock, a full disk, a lock
  // timeout, a cancelled statement, a shutdown, a missing privilege.
  ...buildCases('infrastructure', 'postgres', [
    undefined,
    '08006',
    '25006',
    '40001',
    '40P01',
    '53100',
    '55P03',
    '57014',
    '57P01',
    '42501',
  ]),

  ...buildCases('permanent', 'sqlite', [
    'SQLITE_CONSTRAINT_UNIQUE',
    'SQLITE_TOOBIG',
    'SQLITE_MISMATCH',
    'SQLITE_RANGE',
  ]),
  ...buildCases('infrastructure', 'sqlite', ['SQLITE_BUSY', 'SQLITE_FULL', 'SQLITE_IOERR_WRITE', 'SQLITE_READONLY']),

  // INVALID_ARGUMENT.
  ...buildCases('permanent', 'temporal', [3]),
  // No status, DEADLINE_EXCEEDED, PERMISSION_DENIED, RESOURCE_EXHAUSTED, UNAVAILABLE, UNAUTHENTICATED.
  ...buildCases('infrastructure', 'temporal', [undefined, 4, 7, 8, 14, 16]),
])('%j is classified as %s', ([failure, expectedClass]) => {
  expect(classifyFailure(failure)).toBe(expectedClass);
});
