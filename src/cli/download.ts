import { rename, rm, writeFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { CliContext } from './context.ts';

/** Writes `chunks` to standard output, or to `path`, which never holds a part of them. */
export async function saveDownload(
  { process }: CliContext,
  chunks: AsyncIterable<Uint8Array>,
  path?: string,
): Promise<void> {
  const partialPath = `${path}.partial`;
  try {
    if (path === undefined) return await pipeline(chunks, process.stdout as NodeJS.WriteStream, { end: false });
    await writeFile(partialPath, chunks);
    await rename(partialPath, path);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (path !== undefined) await rm(partialPath, { force: true });
    if (code === 'ECONNRESET')
      throw new Error('The connection closed before the end of the file. Run the command again.', { cause });
    if (code !== 'EPIPE') throw cause;
  }
}
