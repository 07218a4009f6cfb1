import { decodeTime, encodeTime, monotonicFactory } from 'ulid';

type IdPrefix = 'mer' | 'key' | 'link' | 'ep' | 'dlv' | 'rec' | 'aud' | 'opk' | 'chk' | 'eml';

export interface IdGenerator {
  /** Returns 26 characters that sort by time without ties, so that a list can page and filter by time on them alone. */
  generateSortKey(): string;
  generateId(prefix: IdPrefix): string;
}

/** `random` need not be cryptographic: an id is not a secret, since every read checks the merchant. */
export function createIdGenerator(getNow: () => number, random: () => number): IdGenerator {
  const generateUlid = monotonicFactory(random);
  const generateSortKey = () => generateUlid(getNow()).toLowerCase();
  return { generateSortKey, generateId: (prefix) => `${prefix}_${generateSortKey()}` };
}

export const getSortKey = (id: string): string => id.slice(-26);

export const getIdTimestamp = (id: string): number => decodeTime(getSortKey(id));

/** Returns a key that sorts before every key generated at or after `timestamp`, and after every earlier one. */
export const encodeSortKey = (timestamp: number): string => encodeTime(Math.max(0, timestamp)).toLowerCase();
