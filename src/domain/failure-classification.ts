/**
 * The class of a failure determines how it is handled:
 *
 * | Class            | Consumes an attempt | Changes endpoint health | What is retried                        |
 * | ---------------- | ------------------- | ----------------------- | -------------------------------------- |
 * | `receiver`       | yes                 | yes                     | the POST, on the retry schedule        |
 * | `infrastructure` | no                  | no                      | the failed operation, without a limit  |
 * | `permanent`      | no                  | no                      | nothing: the same input fails again    |
 */
export type FailureClass = 'receiver' | 'infrastructure' | 'permanent';

export type Failure =
  /** `code` is a Node.js, OpenSSL or undici error code from the connection to a receiver. */
  | { source: 'socket'; code: string }
  /** `code` is a c-ares error code. `isResolverResponsive` is whether the resolver responds for other names. */
  | { source: 'dns'; code: string; isResolverResponsive: boolean }
  /** A CONNECT request that got no response. `isProxyResponsive` is whether the proxy responds to other requests. */
  | { source: 'proxySocket'; code: string; isProxyResponsive: boolean }
  /** A CONNECT request that the proxy rejected. `errorType` is from `X-Squid-Error` or `Proxy-Status`. */
  | { source: 'proxyResponse'; status: number; hasAuthChallenge: boolean; errorType: string | undefined }
  /** `code` is a SQLSTATE, or undefined if the server sent no response. */
  | { source: 'postgres'; code: string | undefined }
  | { source: 'sqlite'; code: string }
  /** `code` is a gRPC status code, or undefined if the error has none. */
  | { source: 'temporal'; code: number | undefined };

const RESOURCE_EXHAUSTION_CODES = ['EMFILE', 'ENFILE', 'ENOMEM', 'ENOBUFS'];
/** The resolver responded that the name does not exist, or has no record of the requested type. */
export const DNS_NEGATIVE_RESPONSE_CODES = ['ENOTFOUND', 'ENODATA'];
const LOCAL_DNS_ERROR_CODES = [...RESOURCE_EXHAUSTION_CODES, 'ECANCELLED'];
/** A working proxy waits for a slow destination until the request is aborted, and may reset a denied request. */
const PROXY_DESTINATION_ERROR_CODES = ['ABORT_ERR', 'ECONNRESET'];
/** The error types, of Squid and of RFC 9209, by which a proxy reports that it could not connect to the destination. */
const PROXY_DESTINATION_ERROR_TYPE = /^(ERR_CONNECT_FAIL|destination_\w+|connection_(refused|terminated|timeout))$/;
/** Data exceptions, constraint violations, program limits and a trigger's RAISE depend on the statement's values. */
const PERMANENT_SQLSTATE = /^(22|23|54|P0001)/;
const PERMANENT_SQLITE_CODE = /^SQLITE_(CONSTRAINT|TOOBIG|MISMATCH|RANGE)/;
const GRPC_INVALID_ARGUMENT = 3;

function isProxyFault({ status, hasAuthChallenge, errorType }: Failure & { source: 'proxyResponse' }): boolean {
  // Smokescreen denies a single destination with a 407 that has no challenge.
  if (status === 401 || status === 407) return hasAuthChallenge;
  // Squid responds with 503 to any connection that the destination refuses.
  if (status === 503) return !PROXY_DESTINATION_ERROR_TYPE.test(errorType ?? '');
  return status === 429;
}

export function classifyFailure(failure: Failure): FailureClass {
  switch (failure.source) {
    case 'socket':
      return RESOURCE_EXHAUSTION_CODES.includes(failure.code) ? 'infrastructure' : 'receiver';
    case 'dns':
      return failure.isResolverResponsive && !LOCAL_DNS_ERROR_CODES.includes(failure.code)
        ? 'receiver'
        : 'infrastructure';
    case 'proxySocket':
      return failure.isProxyResponsive && PROXY_DESTINATION_ERROR_CODES.includes(failure.code)
        ? 'receiver'
        : 'infrastructure';
    case 'proxyResponse':
      return isProxyFault(failure) ? 'infrastructure' : 'receiver';
    case 'postgres':
      return PERMANENT_SQLSTATE.test(failure.code ?? '') ? 'permanent' : 'infrastructure';
    case 'sqlite':
      return PERMANENT_SQLITE_CODE.test(failure.code) ? 'permanent' : 'infrastructure';
    case 'temporal':
      return failure.code === GRPC_INVALID_ARGUMENT ? 'permanent' : 'infrastructure';
  }
}
