import type { SecurityCheck, securityCheckRoutes } from '../../contract/security-checks.ts';
import { SECURITY_CHECK_NAMES } from '../../domain/enums.ts';
import { requireFound } from '../../domain/errors.ts';
import { startSecurityCheck } from '../../services/security-checks.ts';
import { findEndpoint } from '../../store/endpoints.ts';
import { findSecurityCheck, listSecurityChecks } from '../../store/security-checks.ts';
import { fromJson, type SecurityCheckRow } from '../../store/tables.ts';
import type { Handlers } from '../context.ts';
import { serializePage } from '../pagination.ts';
import { formatTime } from '../serializers/time.ts';

function serializeCheck({ id, endpoint_id, status, response_codes, created_at }: SecurityCheckRow): SecurityCheck {
  const codes = fromJson(response_codes);
  const checks = SECURITY_CHECK_NAMES.slice(0, codes.length).map((name, index) => {
    const code = codes[index] ?? null;
    return {
      name,
      response_code: code,
      passed: code !== null && (code >= 200 && code < 300) === (name === 'valid_signature'),
    };
  });
  return { id, endpoint_id, status, checks, created_at: formatTime(created_at) };
}

export const securityCheckHandlers: Handlers<keyof typeof securityCheckRoutes> = {
  'POST /v1/webhook_endpoints/{id}/security_check': async ({ context, scope, params }) =>
    serializeCheck(await startSecurityCheck(context, scope, params.id)),

  async 'GET /v1/webhook_endpoints/{id}/security_checks'({ context: { database }, scope, params, query }) {
    const endpoint = requireFound(await findEndpoint(database, scope, params.id), 'endpoint');
    return serializePage(await listSecurityChecks(database, endpoint, query), serializeCheck);
  },

  'GET /v1/security_checks/{id}': async ({ context, scope, params }) =>
    serializeCheck(requireFound(await findSecurityCheck(context.database, scope, params.id), 'security check')),
};
