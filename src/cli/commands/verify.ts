import type { Command } from 'commander';
import type { CliContext } from '../context.ts';
import { addClientCommand, createHeaderOption, createSecretOption } from '../options.ts';
import { parseTime } from '../parsers.ts';
import type { VerifyOptions } from '../verify/run.ts';

const HELP_FOOTER = `
The file, or standard input, contains the headers, an empty line and the body,
or one line of \`payhook listen --json\`.`;

export function addVerifyCommand(program: Command, context: CliContext): void {
  addClientCommand(
    program,
    'verify [file]',
    'Verify a captured request’s signature, and explain a failure',
    'verify request.txt --secret whsec_…',
    'verify body.json --signature "t=1799058645, v1=5d1c…" --secret whsec_…',
  )
    .addOption(createSecretOption('the secret that the receiver uses'))
    .option('--signature <value>', 'the value of X-PGW-Signature, if the file contains only the body')
    .addOption(createHeaderOption('a header of the request'))
    .option('--at <time>', 'when the request arrived (default: now)', parseTime)
    .addHelpText('after', HELP_FOOTER)
    .action(async (path: string | undefined, options: VerifyOptions) =>
      (await import('../verify/run.ts')).verifyCapture(context, path, options),
    );
}
