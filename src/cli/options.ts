import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CliContext } from './context.ts';
import { UsageError } from './errors.ts';
import type { JsonOption } from './output.ts';
import { appendHeader, parseEndTime, parseNonBlank, parseTime, splitList } from './parsers.ts';

export interface MerchantOption extends JsonOption {
  merchant?: string;
}

export interface TimeRangeOptions {
  since?: string;
  until?: string;
}

/** Adds a subcommand with `--json` to `parent`. `usage` is its name and arguments. `examples` are added to its help. */
export function addClientCommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const command = parent.command(usage).description(description).option('--json', 'print JSON, for scripts');
  for (const argument of command.registeredArguments) argument.argParser(parseNonBlank);
  const lines = examples.map((example) => `  payhook ${example}`);
  return lines.length > 0 ? command.addHelpText('after', `\nExamples:\n${lines.join('\n')}`) : command;
}

/** Creates an option that may appear only once. By default, commander discards all values but the last. */
export function createSingleOption(
  flags: string,
  description: string,
  parseValue: (value: string) => unknown = parseNonBlank,
): Option {
  const option = new Option(flags, description);
  return option.argParser((value, previousValue) => {
    if (previousValue !== undefined) throw new UsageError(`${option.long} is repeated, but accepts only one value.`);
    return parseValue(value);
  });
}

function parseChoice(value: string, choices: readonly string[]): string {
  const choice = choices.find((candidate) => candidate.toLowerCase() === value.trim().toLowerCase());
  if (!choice) throw new InvalidArgumentError(`It must be one of ${choices.join(', ')}.`);
  return choice;
}

/** Creates an option whose value is one of `choices`, in any letter case. */
export const createChoiceOption = (flags: string, choices: readonly string[], description = 'filter by'): Option =>
  createSingleOption(flags, `${description} one of ${choices.join(', ')}`, (value) => parseChoice(value, choices));

/** Creates an option whose value is a comma-separated list of `choices`, in any letter case. */
export const createChoicesOption = (flags: string, description: string, choices: readonly string[]): Option =>
  createSingleOption(flags, `${description}: ${choices.join(', ')}; comma-separated`, (list) =>
    splitList(list).map((value) => parseChoice(value, choices)),
  );

export const createMerchantOption = (description = 'filter by merchant'): Option =>
  createSingleOption('-m, --merchant <id>', description);

export const createTargetMerchantOption = (): Option =>
  createMerchantOption('the merchant (default: that of the key, or demo in test mode)');

export const createSecretOption = (description: string): Option =>
  createSingleOption('--secret <secret>', `${description} (default: $WEBHOOK_SECRET)`);

/** Returns `--secret`, or else WEBHOOK_SECRET. A blank WEBHOOK_SECRET counts as unset. */
export const resolveSecret = ({ process }: CliContext, { secret }: { secret?: string }): string | undefined =>
  secret ?? (process.env.WEBHOOK_SECRET?.trim() || undefined);

export const createEventsOption = (): Option =>
  new Option('-e, --events <types>', 'comma-separated event types, or patterns such as payment.*').argParser(
    (value, previousTypes: string[] = []) => [...previousTypes, ...splitList(value)],
  );

export const createHeaderOption = (description: string): Option =>
  new Option('-H, --header <header>', `${description}, as "Name: value"; repeatable`).argParser(appendHeader);

export const createEncodingOption = (): Option =>
  new Option('--encoding <name>', 'the file’s encoding, such as windows-1252').default('utf-8');

export const createWaitOption = (): Option => new Option('--no-wait', 'do not wait for the result of the attempt');

export const createYesOption = (): Option => new Option('-y, --yes', 'skip the confirmation prompt');

export const addTimeRangeOptions = (command: Command): Command =>
  command
    .addOption(
      createSingleOption('--since <time>', 'start of the range: 2h, 2027-01-04 or 2027-01-04T10:30Z', parseTime),
    )
    .addOption(createSingleOption('--until <time>', 'end of the range; a date includes that day (UTC)', parseEndTime))
    .hook('preAction', () => {
      const { since = '', until = '' } = command.opts<TimeRangeOptions>();
      // The API accepts equal bounds, which is what two consecutive dates in reverse order convert to.
      if (Date.parse(since) >= Date.parse(until)) throw new UsageError('--since must be earlier than --until.');
    });
