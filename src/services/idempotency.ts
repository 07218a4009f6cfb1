import { hash } from 'node:crypto';
import { ConflictError, DomainError } from '../domain/errors.ts';
import { lockIdempotencyRecords, writeIdempotencyRecords } from '../store/idempotency.ts';
import type { IdempotencyRow } from '../store/tables.ts';
import type { TransactionContext } from './context.ts';

export const IDEMPOTENCY_TTL_MS = 24 * 3600_000;

export interface Operation<Response> {
  /** Undefined if the request has no `Idempotency-Key`. */
  idempotency?: Idempotency;
  /** The stored response is erased with the merchant that this names. */
  run(context: TransactionContext): Promise<{ response: Response; merchantId: string | null }>;
}

interface Idempotency {
  recordId: string;
  /** Equal for two requests exactly when one repeats the other. */
  fingerprint: string;
}

/** The field names are stored, inside `encrypted_response`. */
interface StoredResponse<Response> {
  fingerprint: string;
  answer: Response;
}

/** Each owner has its own set of keys. `requestText` has all that distinguishes the request from another. */
export const buildIdempotency = (owner: string, key: string, requestText: string): Idempotency => ({
  recordId: hash('sha256', `${owner}\n${key}`),
  fingerprint: hash('sha256', requestText),
});

/**
 * Runs `operations` concurrently, each once for its key, and returns the stored response to a repeated one. The
 * responses commit with the operations' writes, so no crash can separate them. A rejected operation's result is its
 * error, and it stores no response.
 */
export async function runIdempotently<Response>(
  context: TransactionContext,
  operations: Operation<Response>[],
): Promise<(Response | DomainError)[]> {
  const { transaction, cipher, clock } = context;
  const now = clock.now();
  const recordIds = [...new Set(operations.flatMap(({ idempotency }) => idempotency?.recordId ?? []))];
  const records = new Map(
    (await lockIdempotencyRecords(transaction, recordIds, now))
      .filter(({ encrypted_response, created_at }) => encrypted_response && created_at > now - IDEMPOTENCY_TTL_MS)
      .map((record) => [record.id, record]),
  );
  const newRecords: IdempotencyRow[] = [];

  async function runOperation({ idempotency, run }: Operation<Response>): Promise<Response> {
    if (!idempotency) return (await run(context)).response;
    const { recordId: id, fingerprint } = idempotency;
    const encryptedResponse = records.get(id)?.encrypted_response;
    if (encryptedResponse) {
      const stored = cipher.decrypt<StoredResponse<Response>>(id, encryptedResponse);
      if (stored.fingerprint === fingerprint) return stored.answer;
      const message = 'This Idempotency-Key was used for another request.';
      throw new ConflictError('idempotency_key_reused', message, 'Idempotency-Key');
    }
    const { response, merchantId } = await run(context);
    const encrypted_response = cipher.encrypt(id, { fingerprint, answer: response } satisfies StoredResponse<Response>);
    const record = { id, merchant_id: merchantId, encrypted_response, created_at: now };
    records.set(id, record);
    newRecords.push(record);
    return response;
  }

  const results = new Map<Operation<Response>, Response | DomainError>();
  for (const round of splitByRecord(operations)) {
    // No operation may still be using the transaction when a failure ends it.
    for (const [index, result] of (await Promise.allSettled(round.map(runOperation))).entries()) {
      if (result.status === 'rejected' && !(result.reason instanceof DomainError)) throw result.reason;
      results.set(round[index] as Operation<Response>, result.status === 'rejected' ? result.reason : result.value);
    }
  }
  const unusedIds = recordIds.filter((id) => !records.has(id));
  await writeIdempotencyRecords(transaction, newRecords, unusedIds);
  return operations.map((operation) => results.get(operation) as Response | DomainError);
}

/** Splits `operations` into rounds without a repeated key, so that a repetition sees the first one's response. */
function splitByRecord<Response>(operations: Operation<Response>[]): Iterable<Operation<Response>[]> {
  const countsByRecordId = new Map<string, number>();
  return Map.groupBy(operations, ({ idempotency }) => {
    if (!idempotency) return 0;
    const earlierCount = countsByRecordId.get(idempotency.recordId) ?? 0;
    countsByRecordId.set(idempotency.recordId, earlierCount + 1);
    return earlierCount;
  }).values();
}
