// The `tls` and `oauth2` fields of an endpoint.
import { z } from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { allowNull, buildNonEmptyTextSchema, timestamp } from './fields.ts';

const pem = z.string().max(LIMITS.pemLength, `must be at most ${LIMITS.pemLength} characters`).optional();

export const TlsInput = z
  .strictObject({
    client_certificate: pem.describe('In PEM, with any intermediate certificates.'),
    client_key: pem.describe('In PEM, unencrypted.'),
    ca_certificate: pem.describe('In PEM. It replaces the public authorities, for this endpoint alone.'),
  })
  .meta({ id: 'TlsInput' });

const CertificateSummary = z
  .object({
    subject: z.string(),
    fingerprint: z.string().describe('SHA-256.'),
    expires_at: timestamp.describe('The earliest expiry in the chain or bundle.'),
  })
  .meta({ id: 'CertificateSummary' });
export type CertificateSummary = z.infer<typeof CertificateSummary>;

export const TlsSummary = z
  .object({ client_certificate: allowNull(CertificateSummary), ca_certificate: allowNull(CertificateSummary) })
  .meta({ id: 'TlsSummary' });

export const OAuth2Input = z
  .strictObject({
    token_url: buildNonEmptyTextSchema(LIMITS.urlLength),
    client_id: buildNonEmptyTextSchema(1024),
    client_secret: buildNonEmptyTextSchema(LIMITS.headerLength),
    scope: buildNonEmptyTextSchema(1024).optional(),
    audience: buildNonEmptyTextSchema(1024).optional(),
  })
  .meta({ id: 'OAuth2Input' });

export const OAuth2Summary = z
  .object({
    token_url: z.string(),
    client_id: z.string(),
    scope: z.string().nullable(),
    audience: z.string().nullable(),
  })
  .meta({ id: 'OAuth2Summary' });
