// `payhook/verify`. It imports only node:crypto, so a receiver loads no server code.
export { VerificationError, type VerificationErrorCode } from './errors.ts';
export {
  isKnownEvent,
  KNOWN_EVENT_TYPES,
  type KnownEvent,
  type KnownEventType,
  type PaymentData,
  type PaymentEvent,
  type PaymentEventType,
  type TestEvent,
  type WebhookEvent,
} from './event-types.ts';
export type { RequestHeaders } from './header.ts';
export { type SignOptions, sign } from './sign.ts';
export { DEFAULT_TOLERANCE_SECONDS, type VerifyOptions, verify } from './verify.ts';
