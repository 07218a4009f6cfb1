import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

/** Encrypts values at rest. Each is bound to `rowId`, so that it cannot be moved to another row. */
export interface SecretCipher {
  /** Identifies the key without revealing it. */
  fingerprint: string;
  encrypt(rowId: string, value: unknown): Buffer;
  decrypt<Value>(rowId: string, encrypted: Buffer): Value;
}

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** An encrypted value is the nonce, the AES-256-GCM ciphertext of its JSON, and the authentication tag. */
export function createSecretCipher(key: Buffer): SecretCipher {
  return {
    fingerprint: createHmac('sha256', key).update('payhook key fingerprint').digest('hex'),

    encrypt(rowId, value) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(rowId));
      return Buffer.concat([nonce, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()]);
    },

    decrypt(rowId, encrypted) {
      try {
        const decipher = createDecipheriv('aes-256-gcm', key, encrypted.subarray(0, NONCE_BYTES))
          .setAAD(Buffer.from(rowId))
          .setAuthTag(encrypted.subarray(-TAG_BYTES));
        const ciphertext = encrypted.subarray(NONCE_BYTES, -TAG_BYTES);
        return JSON.parse(Buffer.concat([decipher.update(ciphertext), decipher.final()]).toString());
      } catch (cause) {
        const reason = 'it is corrupt, or was encrypted with another PAYHOOK_ENCRYPTION_KEY';
        throw new Error(`Cannot decrypt the value of ${rowId}: ${reason}.`, { cause });
      }
    },
  };
}
