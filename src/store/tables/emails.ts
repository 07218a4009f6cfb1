import type { EmailKind } from '../../domain/email.ts';

export interface EmailRow {
  id: string;
  merchant_id: string;
  endpoint_id: string;
  kind: EmailKind;
  attempts: number;
  /** Null once it has been sent. One that will never be sent is deleted. */
  next_attempt_at: number | null;
}

export interface EmailTables {
  emails: EmailRow;
}
