import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import type { CliContext } from './context.ts';
import { UsageError } from './errors.ts';

/** Reads the file at `path`, or standard input if `path` is `-`. */
export async function readInputBytes({ process }: CliContext, path: string): Promise<Buffer> {
  return (path === '-' ? buffer(process.stdin) : readFile(path)).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(`Cannot read ${path}: ${error.code === 'ENOENT' ? 'no such file' : error.message}.`);
  });
}

/** Reads `path` as text, and rejects invalid byte sequences. A byte order mark overrides `encoding`. */
export const readInputText = async (context: CliContext, path: string, encoding: string): Promise<string> =>
  decodeInput(await readInputBytes(context, path), path, encoding);

export function decodeInput(bytes: Buffer, path: string, encoding: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw new UsageError(
      error instanceof RangeError
        ? `--encoding "${encoding}" is not supported. Examples: utf-8, windows-1252, shift_jis.`
        : `${path} is not valid ${encoding} text. Save it as UTF-8 text (in Excel, "CSV UTF-8"), ` +
            'or specify its encoding, as in --encoding windows-1252.',
    );
  }
}
