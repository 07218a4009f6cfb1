import { createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { TlsSettings } from '../domain/endpoint-tls.ts';

export interface TlsIdentity extends TlsSettings {
  /** Whether the public authorities are trusted beside `ca`. */
  trustsPublicAuthorities?: boolean;
}

/** Returns a function that returns the context of an identity, or the default one. Creating a context is slow. */
export function createSecureContextCache(): (identity: TlsIdentity | undefined) => SecureContext {
  const contexts = new LRUCache<string, SecureContext, TlsIdentity>({
    max: 1000,
    memoMethod(_id, _stale, { context: { client, ca, trustsPublicAuthorities } }) {
      const authorities = ca && [ca.bundlePem, ...(trustsPublicAuthorities ? getCACertificates() : [])];
      // A private CA is often an intermediate one, without its root.
      return createSecureContext({
        cert: client?.chainPem,
        key: client?.keyPem,
        ca: authorities,
        allowPartialTrustChain: ca !== undefined,
      });
    },
  });
  return (identity = { id: 'default' }) => contexts.memo(identity.id, { context: identity });
}
