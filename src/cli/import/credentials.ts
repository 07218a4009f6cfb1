// Reads from the server how an endpoint's write-only credentials relate to those in the file.
import type { Client, Endpoint } from '../../client/index.ts';
import type { CredentialState } from './endpoint-plan.ts';
import type { EndpointEntry } from './rows.ts';

export async function fetchCredentialState(
  client: Client,
  endpoint: Endpoint,
  { secret, url, oauth2 }: EndpointEntry,
): Promise<CredentialState> {
  const comparison = await client.call('POST /v1/webhook_endpoints/{id}/compare_credentials', {
    params: { id: endpoint.id },
    body: { secret, url, oauth2_client_secret: oauth2?.client_secret },
  });
  const isRotated =
    !comparison.secret_matches &&
    (comparison.previous_secret_matches || !(await isSecretReplaceable(client, endpoint)));
  return { ...comparison, isRotated };
}

/** Returns whether `endpoint` has its initial secret or, with no active overlap, one that an operator supplied. */
async function isSecretReplaceable(client: Client, endpoint: Endpoint): Promise<boolean> {
  if (endpoint.previous_expires_at !== null) return false;
  if (endpoint.secret_created_at === endpoint.created_at) return true;
  const auditEntries = client.each('GET /v1/audit_log', { merchant: endpoint.merchant_id });
  for await (const { action, target_id, actor, fields } of auditEntries) {
    if (action === 'endpoint.secret_rotated' && target_id === endpoint.id) {
      return /^(operator:|opk_)/.test(actor) && fields.includes('secret');
    }
  }
  // The audit entry has expired, so the origin of the secret is unknown.
  return false;
}
