import { type Endpoint, type EndpointCredentials, isRotationActive } from '../domain/endpoint.ts';
import type { ServiceContext } from './context.ts';

/** The attempts that one transaction begins share its endpoint row, and so one decryption. */
const decryptedCredentials = new WeakMap<Buffer, EndpointCredentials>();

/** Leaves out a previous secret whose overlap has ended. */
export function decryptCredentials({ cipher, clock }: ServiceContext, endpoint: Endpoint): EndpointCredentials {
  if (!endpoint.encrypted_credentials) throw new Error(`Endpoint ${endpoint.id} is deleted, and has no credentials.`);
  const credentials = decryptedCredentials.getOrInsertComputed(endpoint.encrypted_credentials, (encrypted) =>
    cipher.decrypt<EndpointCredentials>(endpoint.id, encrypted),
  );
  return isRotationActive(endpoint, clock.now()) ? credentials : { ...credentials, previousSecret: undefined };
}

export const withCredentials = (
  { cipher }: ServiceContext,
  endpoint: Endpoint,
  credentials: EndpointCredentials,
): Endpoint => ({
  ...endpoint,
  encrypted_credentials: cipher.encrypt(endpoint.id, credentials),
});

/** Returns a request to `endpoint`, with its custom headers and authentication beside the `headers` of its signature. */
export function buildEndpointRequest(
  { url }: Endpoint,
  { basicAuth, tls, oauth2, headers: customHeaders }: EndpointCredentials,
  { headers, body }: { headers: Record<string, string>; body: Buffer },
): EndpointRequest {
  const allHeaders = {
    ...headers,
    ...Object.fromEntries(customHeaders),
    ...(basicAuth && { Authorization: basicAuth }),
  };
  return { url: new URL(url), headers: allHeaders, body, tls, oauth2 };
}

export interface EndpointRequest extends Pick<EndpointCredentials, 'tls' | 'oauth2'> {
  url: URL;
  headers: Record<string, string>;
  body: Buffer;
}
