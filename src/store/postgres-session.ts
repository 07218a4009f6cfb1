import type pg from 'pg';
import type { PostgresConnection } from './postgres-connection.ts';
import { PREPARE_MARKER } from './prepared.ts';

/** Overrides the timeouts of the role and the database. `transaction_timeout` exists from PostgreSQL 17. */
const DISABLE_TIMEOUTS = `
  select set_config(name, '0', true) from pg_settings where name in ('lock_timeout', 'transaction_timeout')`;

/**
 * Returns a query that applies Payhook's settings to the transaction or, unless `isLocal`, to the session. A bitmap scan
 * reads the index entries of deleted rows again and again until a vacuum, whereas an index scan marks them once.
 */
const buildSettingsQuery = (idleTimeoutMs: number, isLocal: boolean): string => `
  select set_config('idle_in_transaction_session_timeout', '${idleTimeoutMs}', ${isLocal}),
    set_config('enable_bitmapscan', 'off', ${isLocal})`;

/** A plan that was made for an empty table scans it, and PostgreSQL itself would keep it until the next `analyze`. */
const PLAN_LIFETIME_MS = 1000;
/** Bounds the server's memory. The writer's statement has one text for each combination of changes. */
const MAX_PREPARED_STATEMENTS = 64;

/** The settings and prepared statements of one connection. Behind a pooler, neither outlasts a transaction. */
export class PostgresSession {
  readonly #processId: number;
  readonly #idleTimeoutMs: number;
  readonly #hasStatementTimeout: boolean;
  readonly #statementNames = new Map<string, string>();
  /** Undefined until the first transaction. */
  #isDirect: boolean | undefined;
  #plansDiscardedAt = performance.now();

  constructor(processId: number, idleTimeoutMs: number, hasStatementTimeout: boolean) {
    this.#processId = processId;
    this.#idleTimeoutMs = idleTimeoutMs;
    this.#hasStatementTimeout = hasStatementTimeout;
  }

  /** Takes one round trip. The locking scheme needs READ COMMITTED, whatever the server's default is. */
  async beginTransaction(query: PostgresConnection['query']): Promise<pg.QueryResult> {
    // A pooler reports a process id of its own.
    this.#isDirect ??=
      (
        await query({
          text: `${buildSettingsQuery(this.#idleTimeoutMs, false)} where pg_backend_pid() = $1`,
          values: [this.#processId],
        })
      ).rowCount === 1;
    const statements = ['begin isolation level read committed'];
    if (!this.#isDirect) statements.push(buildSettingsQuery(this.#idleTimeoutMs, true));
    if (!this.#hasStatementTimeout) statements.push('set local statement_timeout = 0', DISABLE_TIMEOUTS);
    if (this.#statementNames.size > 0 && performance.now() - this.#plansDiscardedAt > PLAN_LIFETIME_MS) {
      statements.push('discard plans');
      this.#plansDiscardedAt = performance.now();
    }
    return query({ text: statements.join('; ') });
  }

  /** Returns the name under which to prepare the statement `text`, or undefined to have it planned each time. */
  getStatementName(text: string): string | undefined {
    if (!this.#isDirect || !text.startsWith(PREPARE_MARKER)) return undefined;
    const names = this.#statementNames;
    return names.size < MAX_PREPARED_STATEMENTS ? names.getOrInsert(text, `payhook_${names.size}`) : names.get(text);
  }
}
