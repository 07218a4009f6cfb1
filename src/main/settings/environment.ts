import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { distance } from 'fastest-levenshtein';

/** Converts a setting's text to its value. An error message is a predicate, such as "must be an integer". */
export type Parser<T> = (text: string) => T;

export interface Reader {
  /** Parses the setting `name`, or `defaultText` if it is unset. Without `defaultText`, the setting is required. */
  read<T>(name: string, parse: Parser<T>, defaultText?: string): T;
  /** Returns undefined if the setting `name` is unset. */
  readOptional<T>(name: string, parse: Parser<T>): T | undefined;
  /**
   * Returns the PAYHOOK_ and TEMPORAL_ variables that were not read and are not in `otherKnownNames`. A misspelling of a
   * known name is also reported as an error, since the default would silently apply.
   */
  findUnknownNames(otherKnownNames: string[]): string[];
  reportError(message: string): void;
}

const MAX_TYPO_DISTANCE = 2;

/** Strips whitespace, and the quotes that `docker run --env-file` passes through. Returns undefined if nothing remains. */
export const normalizeEnvValue = (value = ''): string | undefined =>
  value
    .trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .trim() || undefined;

/** Each of these can instead be in the file that `<name>_FILE` names. */
const SECRET_NAMES = [
  'PAYHOOK_OPERATOR_KEY',
  'PAYHOOK_ENCRYPTION_KEY',
  'PAYHOOK_NEW_ENCRYPTION_KEY',
  'PAYHOOK_DATABASE_URL',
  'PAYHOOK_EGRESS_PROXY',
  'PAYHOOK_SMTP_URL',
  'PAYHOOK_API_KEY',
  'PAYHOOK_RELAY_SOURCE_URL',
  'TEMPORAL_API_KEY',
];

/** Returns the text of the setting `name`, or undefined if it is unset. An error message starts with a name. */
export function readSettingText(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const text = normalizeEnvValue(env[name]);
  const path = SECRET_NAMES.includes(name) ? normalizeEnvValue(env[`${name}_FILE`]) : undefined;
  if (path === undefined) return text;
  if (text !== undefined) throw new Error(`${name} and ${name}_FILE are both set. Set only one.`);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    throw new Error(`${name}_FILE cannot be read: ${(cause as Error).message}`, { cause });
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${name}_FILE: ${path} is not UTF-8 text.`);
  // An empty file is an error, since an unset PAYHOOK_DATABASE_URL selects SQLite.
  return normalizeEnvValue(bytes.toString()) ?? throwError(`${name}_FILE: ${path} is empty.`);
}

function throwError(message: string): never {
  throw new Error(message);
}

/** Creates a reader of the settings in `env`. If `reportError` returns, an invalid value is read as undefined. */
export function createReader(env: NodeJS.ProcessEnv, reportError: Reader['reportError'] = throwError): Reader {
  const readNames = new Set<string>();

  function parseSetting<T>(name: string, parse: Parser<T>, defaultText?: string): T | undefined {
    readNames.add(name);
    let text: string | undefined;
    try {
      text = readSettingText(env, name) ?? defaultText;
    } catch (error) {
      return void reportError((error as Error).message);
    }
    try {
      return text === undefined ? undefined : parse(text);
    } catch (error) {
      reportError(`${name} ${text ? '' : 'is not set. It '}${(error as Error).message}`);
    }
  }

  function findUnknownNames(otherKnownNames: string[]): string[] {
    const knownNames = [...readNames, ...otherKnownNames, ...SECRET_NAMES.map((name) => `${name}_FILE`)];
    const unknownNames = Object.keys(env).filter(
      (name) => /^(payhook|temporal)_/i.test(name) && !knownNames.includes(name),
    );
    for (const name of unknownNames) {
      const suggestion = knownNames.find((known) => distance(known, name.toUpperCase()) <= MAX_TYPO_DISTANCE);
      if (suggestion) reportError(`${name} is not a setting: did you mean ${suggestion}?`);
    }
    // Kubernetes defines variables for each Service, and TEMPORAL_GRPC_META_ takes any suffix.
    return unknownNames.filter((name) => !/_(SERVICE|PORT|GRPC_META)(_|$)/.test(name));
  }

  return {
    // For an unset required setting, parsing the empty string yields the message that describes the expected format.
    read: <T>(name: string, parse: Parser<T>, defaultText = '') => parseSetting(name, parse, defaultText) as T,
    readOptional: parseSetting,
    findUnknownNames,
    reportError,
  };
}
