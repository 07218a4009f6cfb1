import { checkpointWal } from '../store/checkpoint.ts';
import type { Database, Transaction } from '../store/database.ts';
import { convertEncryptedValues } from '../store/encrypted-values.ts';
import { DatabaseUnavailableError } from '../store/errors.ts';
import { lockMetaValue, replaceMetaValue } from '../store/meta.ts';
import type { SecretCipher } from './secret-cipher.ts';

export class KeyMismatchError extends Error {
  override readonly name = 'KeyMismatchError';

  constructor() {
    super('PAYHOOK_ENCRYPTION_KEY is not the key that the data was encrypted with.');
  }
}

/** Precedes every encryption: a process that was left running through a key change must not write. */
export async function assertCurrentKey(transaction: Transaction, cipher: SecretCipher): Promise<void> {
  if ((await lockMetaValue(transaction, 'key_fingerprint')) === cipher.fingerprint) return;
  throw new DatabaseUnavailableError(new KeyMismatchError());
}

/** Encrypts every value again in one transaction, so an interruption leaves all under the old key. Returns the count. */
export async function changeEncryptionKey(
  database: Database,
  current: SecretCipher,
  next: SecretCipher,
): Promise<number> {
  const valueCount = await database.runTransaction(async (transaction) => {
    if (!(await replaceMetaValue(transaction, 'key_fingerprint', current.fingerprint, next.fingerprint))) {
      throw new KeyMismatchError();
    }
    return convertEncryptedValues(transaction, (rowId, value) => next.encrypt(rowId, current.decrypt(rowId, value)));
  });
  await checkpointWal(database);
  return valueCount;
}
