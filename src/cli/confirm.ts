import type { CliContext } from './context.ts';
import { UsageError } from './errors.ts';
import { escapeControlCharacters } from './format.ts';
import type { JsonOption } from './output.ts';

export interface ConfirmOptions extends JsonOption {
  yes?: boolean;
}

/** Prompts before an irreversible action, and throws unless it is confirmed. Without a terminal, requires `--yes`. */
export async function confirmAction(
  { process, output }: CliContext,
  { yes }: ConfirmOptions,
  question: string,
): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new UsageError(`${question} This cannot be undone, so --yes is required.`);
  const { createInterface } = await import('node:readline/promises');
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const prompt = `${escapeControlCharacters(question)} This cannot be undone. [y/N] `;
  const input = await terminal.question(prompt).catch(() => undefined);
  // Ctrl-C and Ctrl-D leave the cursor on the prompt's line.
  if (input === undefined) output.printStderr('');
  if (!/^y(es)?$/i.test(input?.trim() ?? '')) throw new Error('Cancelled. Nothing was changed.');
}
