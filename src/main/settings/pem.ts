// Temporal's SDK reports malformed PEM as a transport error, which is indistinguishable from an outage.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Parser } from './environment.ts';

function createPemParser(description: string, decode: (pem: string) => unknown): Parser<string> {
  return (pem) => {
    if (/-----(\\r)?\\n/.test(pem)) throw new Error('contains the two characters \\n. Replace them with line breaks');
    try {
      decode(pem);
      return pem;
    } catch (cause) {
      throw new Error(`must contain ${description} in PEM format, with its line breaks`, { cause });
    }
  };
}

/** Validates every certificate of a chain or bundle. */
export const parseCertificatePem = createPemParser('complete X.509 certificates', (pem) =>
  (pem.match(/-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?/g) ?? [pem]).map(
    (block) => new X509Certificate(block),
  ),
);

export const parsePrivateKeyPem = createPemParser('an unencrypted private key', (key) =>
  createPrivateKey({ key, passphrase: '' }),
);
