// Which changes of an endpoint its merchant is told of by email.
import type { Alert } from './built-in-event-types.ts';
import type { Endpoint } from './endpoint.ts';
import type { Language } from './enums.ts';

export type EmailKind = 'failing' | 'disabled' | 'recovered' | 'secret_stale' | 'certificate_expiring';

/** All that an email may tell. It has no payload, secret or URL query. */
export interface Notification {
  id: string;
  kind: EmailKind;
  to: string;
  language: Language;
  merchantName: string;
  endpoint: Pick<Endpoint, 'id' | 'url' | 'disabled_reason' | 'last_failure'>;
  certificateExpiresAt?: number;
}

export function getEmailKind({ type, details }: Alert): EmailKind | undefined {
  switch (type) {
    case 'endpoint.failing':
      return 'failing';
    case 'endpoint.disabled':
      return details?.disabled_reason === 'manual' ? undefined : 'disabled';
    // An endpoint that was failing is slow once it responds again, but slowly.
    case 'endpoint.slow':
    case 'endpoint.recovered':
      return 'recovered';
    case 'endpoint.secret_stale':
      return 'secret_stale';
    case 'endpoint.certificate_expiring':
      return 'certificate_expiring';
    case 'delivery.failed':
      return undefined;
  }
}

export const isFailureEmail = (kind: EmailKind | undefined): boolean => kind === 'failing' || kind === 'disabled';

/** Whether an email that has waited is still true and needed. `lastSentKind` is that of the endpoint's last health email. */
export function isEmailCurrent(kind: EmailKind, endpoint: Endpoint, lastSentKind: EmailKind | undefined): boolean {
  switch (kind) {
    case 'failing':
      return endpoint.health === 'failing' && endpoint.disabled_reason === null && lastSentKind !== 'failing';
    case 'disabled':
      return endpoint.disabled_reason !== null;
    case 'recovered':
      return endpoint.health !== 'failing' && isFailureEmail(lastSentKind);
    case 'secret_stale':
      return endpoint.secret_reported_stale === 1;
    case 'certificate_expiring':
      return endpoint.certificate_alert_at === null;
  }
}

/** Among fewer failing merchants, a majority says nothing about the operator's network. */
const MIN_FAILING_MERCHANTS = 3;

export interface ActivityCounts {
  activeCount: number;
  failingCount: number;
  failingMerchantCount: number;
}

export const isWidespreadFailure = (counts: ActivityCounts): boolean =>
  counts.failingMerchantCount >= MIN_FAILING_MERCHANTS && counts.failingCount > counts.activeCount / 2;
