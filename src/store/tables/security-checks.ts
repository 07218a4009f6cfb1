import type { Json } from '../tables.ts';

export interface SecurityCheckRow {
  id: string;
  merchant_id: string;
  endpoint_id: string;
  status: 'running' | 'completed';
  /** One for each request so far, in the order of `SECURITY_CHECK_NAMES`. Null if there was no response. */
  response_codes: Json<(number | null)[]>;
  created_at: number;
}

export interface SecurityCheckTables {
  security_checks: SecurityCheckRow;
}
