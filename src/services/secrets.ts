// Rotates, expires and compares an endpoint's signing secret.
import { hash, timingSafeEqual } from 'node:crypto';
import { type Endpoint, isRotationActive } from '../domain/endpoint.ts';
import { ConflictError } from '../domain/errors.ts';
import { generateSecret } from '../signing/sign.ts';
import { findStaleSecretEndpointIds, lockEndpoints } from '../store/endpoints.ts';
import { recordAuditEntry } from './audit.ts';
import { runInTransaction, type ServiceContext, type TransactionContext } from './context.ts';
import { decryptCredentials, withCredentials } from './endpoint-credentials.ts';
import { lockMerchantEndpoint, saveEndpoint } from './endpoints.ts';

const STALE_SECRET_PAGE_SIZE = 20;

/** `secret` defaults to a generated one. It may equal the stored secret: an error would confirm a guess to the caller. */
export async function rotateSecret(
  context: TransactionContext,
  merchantId: string,
  endpointId: string,
  { overlapMs, secret }: { overlapMs: number; secret?: string },
): Promise<{ secret: string; previousExpiresAt: number }> {
  const endpoint = await lockMerchantEndpoint(context, merchantId, endpointId);
  const now = context.clock.now();
  const hasOverlap = overlapMs > 0;
  if (hasOverlap && isRotationActive(endpoint, now)) {
    const message = 'The previous rotation’s overlap has not ended. End it first, or rotate with an overlap of 0.';
    throw new ConflictError('rotation_in_progress', message, 'overlap_seconds');
  }
  const stored = decryptCredentials(context, endpoint);
  const credentials = {
    ...stored,
    secret: secret ?? generateSecret(),
    previousSecret: hasOverlap ? stored.secret : undefined,
  };
  await saveEndpoint(context, {
    ...withCredentials(context, endpoint, credentials),
    previous_expires_at: hasOverlap ? now + overlapMs : null,
    secret_created_at: now,
    secret_reported_stale: 0,
  });
  const fields = secret === undefined ? [] : ['secret'];
  await recordAuditEntry(context, { merchantId, action: 'endpoint.secret_rotated', targetId: endpointId, fields });
  return { secret: credentials.secret, previousExpiresAt: now + overlapMs };
}

export async function expirePreviousSecret(
  context: TransactionContext,
  merchantId: string,
  endpointId: string,
): Promise<Endpoint> {
  const previous = await lockMerchantEndpoint(context, merchantId, endpointId);
  const credentials = { ...decryptCredentials(context, previous), previousSecret: undefined };
  const endpoint = { ...withCredentials(context, previous, credentials), previous_expires_at: null };
  await saveEndpoint(context, endpoint);
  if (isRotationActive(previous, context.clock.now())) {
    await recordAuditEntry(context, { merchantId, action: 'endpoint.previous_secret_expired', targetId: endpointId });
  }
  return endpoint;
}

/** Compares digests, because `timingSafeEqual` requires equal lengths. An absent value equals only an absent one. */
const isEqualInConstantTime = (left = '', right = ''): boolean =>
  timingSafeEqual(hash('sha256', left, 'buffer'), hash('sha256', right, 'buffer'));

/** Returns which stored values of `endpoint` equal `candidate`. A previous secret matches only during its overlap. */
export function compareCredentials(
  context: ServiceContext,
  endpoint: Endpoint,
  candidate: { secret: string; basicAuth?: string; oauth2Secret?: string },
): { secret: boolean; previousSecret: boolean; basicAuth: boolean; oauth2Secret: boolean } {
  const stored = decryptCredentials(context, endpoint);
  return {
    secret: isEqualInConstantTime(candidate.secret, stored.secret),
    previousSecret: isEqualInConstantTime(candidate.secret, stored.previousSecret),
    basicAuth: isEqualInConstantTime(candidate.basicAuth, stored.basicAuth),
    oauth2Secret: isEqualInConstantTime(candidate.oauth2Secret, stored.oauth2?.client_secret),
  };
}

/** Emits one alert for each of a page of secrets that are older than `maxAgeMs`. Returns whether it found any. */
export async function reportStaleSecrets(serviceContext: ServiceContext, maxAgeMs: number): Promise<boolean> {
  const cutoff = serviceContext.clock.now() - maxAgeMs;
  const endpointIds = await findStaleSecretEndpointIds(serviceContext.database, cutoff, STALE_SECRET_PAGE_SIZE);
  for (const id of endpointIds) {
    await runInTransaction(serviceContext, async (context) => {
      const [endpoint] = await lockEndpoints(context.transaction, [id]);
      if (!endpoint || endpoint.secret_reported_stale || endpoint.secret_created_at >= cutoff) return;
      const details = { secret_created_at: new Date(endpoint.secret_created_at) };
      await saveEndpoint(context, { ...endpoint, secret_reported_stale: 1 }, [
        { type: 'endpoint.secret_stale', details },
      ]);
    });
  }
  return endpointIds.length > 0;
}
