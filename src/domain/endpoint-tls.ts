// An endpoint's client certificate and private CA, from PEM as people paste it.
import { createPrivateKey, hash, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { ValidationError } from './errors.ts';

export interface TlsInput {
  client_certificate?: string;
  client_key?: string;
  ca_certificate?: string;
}

export interface CertificateSummary {
  subject: string;
  /** SHA-256, in hexadecimal with colons. */
  fingerprint: string;
  expiresAt: number;
}

/** The field names are stored, inside `encrypted_credentials`. */
export interface TlsSettings {
  /** Equal for two values exactly when they may share a connection. */
  id: string;
  client?: CertificateSummary & { chainPem: string; keyPem: string };
  /** The summary is that of the first certificate. */
  ca?: CertificateSummary & { bundlePem: string };
}

const EXPIRY_NOTICE_MS = 30 * 24 * 3600_000;
const PKCS12_ADVICE = 'openssl pkcs12 -in FILE.p12 -nodes -out client.pem';

/** Returns the blocks whose label ends in `kind`, rewritten with standard line breaks. Other text is ignored. */
function extractBlocks(field: string, text: string, kind: 'CERTIFICATE' | 'PRIVATE KEY'): string[] {
  const unescaped = text.replace(/\\[rn]/g, '\n');
  if (kind === 'PRIVATE KEY' && /BEGIN ENCRYPTED|Proc-Type: *4,ENCRYPTED/.test(unescaped)) {
    throw new ValidationError(
      field,
      'is encrypted. Remove its passphrase with: openssl pkey -in KEY.pem -out plain-key.pem',
    );
  }
  const beginCount = unescaped.match(new RegExp(`-----BEGIN [A-Z ]{0,16}${kind}-----`, 'g'))?.length ?? 0;
  const blocks = [
    ...unescaped.matchAll(new RegExp(`-----BEGIN ([A-Z ]{0,16}${kind})-----([^-]*)-----END \\1-----`, 'g')),
  ];
  if (blocks.length < beginCount)
    throw new ValidationError(field, `has a ${kind} block that is cut off or altered. Paste the whole file`);
  if (blocks.length === 0) {
    // DER starts with 0x30, which is "M" in base64.
    const isBinary = /^\s*(MI[A-Za-z\d+/=\s]{64,}$|0[^\t\n\r -~])/.test(text);
    const advice = isBinary
      ? `Convert a PKCS#12 file with: ${PKCS12_ADVICE}. Convert a DER certificate with: openssl x509 -inform der -in FILE.der`
      : `It starts with "-----BEGIN ${kind}-----"`;
    throw new ValidationError(field, `must be in PEM format. ${advice}`);
  }
  return blocks.map(
    ([, label, base64 = '']) =>
      `-----BEGIN ${label}-----\n${base64.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`,
  );
}

/** OpenSSL's own message names no field. */
function decodeField<Result>(field: string, problem: string, decode: () => Result): Result {
  try {
    return decode();
  } catch {
    throw new ValidationError(field, problem);
  }
}

const parseCertificates = (field: string, text: string): X509Certificate[] =>
  extractBlocks(field, text, 'CERTIFICATE').map((pem) =>
    decodeField(field, 'has a block that is not a valid X.509 certificate', () => new X509Certificate(pem)),
  );

/** A chain or bundle expires with the first of its certificates. */
function summarizeCertificates(field: string, certificates: X509Certificate[], now: number): CertificateSummary {
  const [{ subject = '', fingerprint256 }] = certificates as [X509Certificate];
  const expiresAt = Math.min(...certificates.map(({ validToDate }) => validToDate.getTime()));
  if (expiresAt <= now)
    throw new ValidationError(field, `has a certificate that expired at ${new Date(expiresAt).toISOString()}`);
  return { subject: subject.replaceAll('\n', ', '), fingerprint: fingerprint256, expiresAt };
}

function parseClientIdentity(certificateText: string, keyText: string, now: number): TlsSettings['client'] {
  const certificates = parseCertificates('tls.client_certificate', certificateText);
  const [keyPem = ''] = extractBlocks('tls.client_key', keyText, 'PRIVATE KEY');
  const key = decodeField('tls.client_key', 'is not a valid private key', () => createPrivateKey(keyPem));
  const matches = certificates.filter((certificate) => certificate.checkPrivateKey(key));
  const leaf = matches.find(({ ca }) => !ca) ?? matches[0];
  if (!leaf) throw new ValidationError('tls.client_key', 'does not belong to tls.client_certificate');
  const chain = [leaf, ...certificates.filter((certificate) => certificate !== leaf)];
  const chainPem = chain.join('');
  decodeField('tls.client_key', 'is too weak for TLS. Use 2048-bit RSA or ECDSA', () =>
    createSecureContext({ cert: chainPem, key: keyPem, ca: [] }),
  );
  return { ...summarizeCertificates('tls.client_certificate', chain, now), chainPem, keyPem };
}

function parseAuthority(text: string, now: number): TlsSettings['ca'] {
  const certificates = parseCertificates('tls.ca_certificate', text);
  return { ...summarizeCertificates('tls.ca_certificate', certificates, now), bundlePem: certificates.join('') };
}

/** Throws a `ValidationError` that names the field and never quotes it. */
export function parseTlsSettings(
  { client_certificate, client_key, ca_certificate }: TlsInput,
  now: number,
): TlsSettings {
  if (client_certificate && !client_key)
    throw new ValidationError('tls.client_key', 'is required with tls.client_certificate');
  if (client_key && !client_certificate)
    throw new ValidationError('tls.client_certificate', 'is required with tls.client_key');
  const client =
    client_certificate && client_key ? parseClientIdentity(client_certificate, client_key, now) : undefined;
  const ca = ca_certificate ? parseAuthority(ca_certificate, now) : undefined;
  if (!client && !ca)
    throw new ValidationError('tls', 'must have a client certificate or a CA certificate. Send null to remove it');
  return { id: hash('sha256', JSON.stringify([client?.chainPem, client?.keyPem, ca?.bundlePem])), client, ca };
}

/** Returns when the alert about the first expiry in `tls` is due, or null without `tls`. */
export const computeExpiryAlertTime = (tls: TlsSettings | undefined): number | null =>
  tls ? getExpiryTime(tls) - EXPIRY_NOTICE_MS : null;

export const getExpiryTime = ({ client, ca }: TlsSettings): number =>
  Math.min(client?.expiresAt ?? Number.POSITIVE_INFINITY, ca?.expiresAt ?? Number.POSITIVE_INFINITY);
