import { sign, VerificationError, verify } from '../../../src/signing/index.ts';
import { buildBody } from '../../../src/signing/request.ts';

export const secret = `whsec_${Buffer.alloc(32, 1).toString('base64')}`;
export const otherSecret = `whsec_${Buffer.alloc(32, 2).toString('base64')}`;
export const now = 1_799_058_645;

/** Returns `verify` options for a valid request signed at `now`. */
export function createSignedRequest({ data = '{"note":"é😊"}', type = 'payment.succeeded', ...signOptions } = {}) {
  const body = buildBody({ id: 'evt_1', type, occurredAt: now * 1000, data });
  return { body, headers: sign({ eventId: 'evt_1', body, secret, timestamp: now, ...signOptions }), secret, now };
}

/** Returns `accepted` or the code of the `VerificationError`. Rethrows any other error. */
export function getVerificationResult(options) {
  try {
    verify(options);
    return 'accepted';
  } catch (error) {
    if (error instanceof VerificationError) return error.code;
    throw error;
  }
}
