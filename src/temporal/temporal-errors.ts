import { isGrpcServiceError } from '@temporalio/client';

const NOT_FOUND = 5;
const PERMISSION_DENIED = 7;
const UNAUTHENTICATED = 16;

const NO_PERMISSION = 'TEMPORAL_API_KEY or the client certificate has no permission for TEMPORAL_NAMESPACE';

const SETTING_BY_GRPC_CODE: Record<number, string> = {
  [NOT_FOUND]: 'TEMPORAL_NAMESPACE',
  [PERMISSION_DENIED]: NO_PERMISSION,
  [UNAUTHENTICATED]: 'TEMPORAL_API_KEY',
};

/** An error from opening a connection has no code: the SDK exposes only the message of its Rust core's error. */
const SETTING_BY_MESSAGE: [RegExp, string][] = [
  [/valid authentication credentials|\bUnauthenticated\b/, 'TEMPORAL_API_KEY'],
  [/does not have permission|\bPermissionDenied, message/, NO_PERMISSION],
  [/InvalidCertificate\(NotValidForName/, 'TEMPORAL_ADDRESS or TEMPORAL_TLS_SERVER_NAME'],
  [/InvalidCertificate\((UnknownIssuer|BadSignature)/, 'TEMPORAL_TLS_SERVER_CA_CERT_PATH'],
  [/InconsistentKeys/, 'TEMPORAL_TLS_CLIENT_KEY_PATH'],
  [/InvalidContentType/, 'TEMPORAL_TLS is enabled, and the server does not use TLS'],
];

/** Returns the setting that causes a connection `error`, or undefined if a retry might succeed. */
export function findMisconfiguredSetting(error: Error): string | undefined {
  if (isGrpcServiceError(error)) return SETTING_BY_GRPC_CODE[error.code];
  return SETTING_BY_MESSAGE.find(([pattern]) => pattern.test(error.message))?.[1];
}
