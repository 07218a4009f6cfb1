import { hash } from 'node:crypto';

/** Returns a number in [0, 1) that depends only on `seed` and `keys`, so the order of calls cannot change it. */
export function deriveRandom(seed: string, ...keys: (string | number)[]): number {
  return hash('sha256', [seed, ...keys].join(' '), 'buffer').readUInt32BE() / 2 ** 32;
}

/** Returns the element of `items` that `random`, in [0, 1), selects. */
export function selectItem<T>(items: readonly T[], random: number): T {
  return items[Math.floor(random * items.length)];
}
