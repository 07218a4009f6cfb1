// Parsers of setting values. Each error message is a predicate, which the reader prefixes with the setting's name.
import { accessSync, constants, statSync } from 'node:fs';
import { isIP, isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';
import { type DurationOptions, parseDuration } from '../../domain/duration.ts';
import { expandHome } from './data-dir.ts';
import type { Parser } from './environment.ts';

const MAX_PORT = 65_535;

export const parseText: Parser<string> = (value) => value;

const splitList = (value: string) => value.split(/[,;\s]+/).filter(Boolean);

export function createListParser<T>(parseItem: Parser<T>): Parser<T[]> {
  return (value) => {
    const items = splitList(value);
    if (items.length === 0) throw new Error('must contain at least one value');
    return items.map((item) => parseItem(item));
  };
}

export function createEnumParser<Name extends string>(names: readonly Name[]): Parser<Name> {
  return (value) => {
    const name = names.find((candidate) => candidate === value.toLowerCase());
    if (!name) throw new Error(`must be one of ${names.join(', ')}, not "${value}"`);
    return name;
  };
}

export const parseBoolean: Parser<boolean> = (value) => {
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  if (/^(false|no|off|0)$/i.test(value)) return false;
  throw new Error(`must be true or false, not "${value}"`);
};

export function createIntegerParser(min: number, max: number): Parser<number> {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw new Error(`must be an integer from ${min} to ${max}, not "${value}"`);
  };
}

export function createDurationParser(options?: DurationOptions): Parser<number> {
  return (value) => parseDuration(value, options);
}

/** For periods that people count in months: reading `6m` as minutes would delete data or end retries early. */
export const parseLongDuration = createDurationParser({ monthsPlausible: true });

/** A space between a number and its unit is not a list separator. */
export const parseDurationList: Parser<number[]> = (value) =>
  createListParser(parseDuration)(value.replace(/(\d) +(?=[a-z])/gi, '$1'));

export const parseNetwork: Parser<ReturnType<typeof ipaddr.parseCIDR>> = (value) => {
  const [address = '', prefixLength = isIP(address) === 4 ? '32' : '128', remainder] = value.split('/');
  const cidr = `${address}/${prefixLength}`;
  if (isIP(address) && remainder === undefined && ipaddr.isValidCIDR(cidr)) return ipaddr.parseCIDR(cidr);
  throw new Error(`must contain IP addresses or CIDR ranges such as 10.1.0.0/16, not "${value}"`);
};

/** Validates as `parseNetwork` does, and returns the text unchanged. */
export const parseNetworkText: Parser<string> = (value) => parseNetwork(value) && value;

/** Returns the host of `host`, `host:port` or `[IPv6]:port`, or undefined if `value` has another format. */
function extractHost(value: string): string | undefined {
  const [, name, ipv6 = '', port = '1'] = /^(?:([\w.-]+)|\[(.+)\])(?::(\d+))?$/.exec(value) ?? [];
  if (Number(port) < 1 || Number(port) > MAX_PORT) return undefined;
  return name ?? (isIPv6(ipv6) ? ipv6 : undefined);
}

export const parseHost: Parser<string> = (value) => {
  const host = value.replace(/^\[(.*)\]$/, '$1');
  if (isIP(host) || extractHost(value) === value) return host;
  throw new Error(`must be a host name or an IP address, without a scheme or a port, not "${value}"`);
};

export const parseHostAndPort: Parser<string> = (value) => {
  if (extractHost(value)) return value;
  throw new Error('must be a host and a port, without a scheme, such as temporal.example.com:7233');
};

export const parsePort = createIntegerParser(1, MAX_PORT);

/** Accepts 0, and ignores the `tcp://` address that Kubernetes puts in PAYHOOK_PORT for a Service named payhook. */
export const parseListenPort: Parser<number | undefined> = (value) =>
  value.startsWith('tcp://') ? undefined : createIntegerParser(0, MAX_PORT)(value);

export const parseDnsServer: Parser<string> = (value) => {
  if (isIP(value) || isIP(extractHost(value) ?? '')) return value;
  throw new Error(`must contain IP addresses, each with an optional port, not "${value}"`);
};

// The remaining parsers may receive secrets, so their error messages omit the value.

export const parseHeaderValue: Parser<string> = (value) => {
  if (/^[ -~]+$/.test(value)) return value;
  throw new Error('must be printable ASCII');
};

export const parseReadablePath: Parser<string> = (value) => {
  const path = expandHome(value);
  try {
    accessSync(path, constants.R_OK);
  } catch (cause) {
    throw new Error(`must be the path of a readable file (${(cause as NodeJS.ErrnoException).code})`, { cause });
  }
  if (statSync(path).isDirectory()) throw new Error('must be the path of a file, not of a directory');
  return path;
};

export function parseUrl(value: string, schemes: string[]): URL {
  const prefixes = schemes.map((scheme) => `${scheme}://`);
  if (!prefixes.some((prefix) => value.toLowerCase().startsWith(prefix))) {
    throw new Error(`must be a URL that starts with ${prefixes.join(' or ')}`);
  }
  const url = URL.parse(value);
  // After an unescaped "/" or "#" in a password, the remainder is parsed as the path or the fragment.
  if (url && !url.hash && !url.pathname.includes('@')) return url;
  throw new Error('is not a valid URL. Check its host and port, and write / ? # in a password as %2F %3F %23');
}

export const parseHttpUrl: Parser<URL> = (value) => parseUrl(value, ['http', 'https']);

/** Returns the URL without a trailing slash, so that paths can be appended to it. */
export const parseBaseUrl: Parser<string> = (value) => {
  const { href, origin, pathname } = parseHttpUrl(value);
  if (href !== origin + pathname) throw new Error('must be a URL without credentials or a query');
  return href.replace(/\/+$/, '');
};

export const parsePostgresUrl: Parser<string> = (value) => {
  if (/^\w+:\/\/([^/?#]*@)?[^/?#@]*,[^/?#@]*([/?]|$)/.test(value)) {
    throw new Error('must have one host, not a list. Use a DNS name or a proxy that routes to the primary');
  }
  // A PostgreSQL URL for a Unix socket may have a user and no host, which the WHATWG parser rejects.
  parseUrl(value.replace('@/', '@localhost/'), ['postgres', 'postgresql']);
  return value;
};

export const parseOperatorKeys: Parser<string[]> = (value) => {
  const keys = splitList(value);
  if (keys.length > 0 && keys.every((key) => /^[!-~]{32,}$/.test(key))) return keys;
  throw new Error(
    'must be at least 32 ASCII characters without spaces, commas or semicolons. Generate one with: openssl rand -hex 32',
  );
};

export const parseEncryptionKey: Parser<Buffer> = (value) => {
  if (/^[\w+/-]{43}=?$/.test(value)) return Buffer.from(value, 'base64');
  throw new Error('must be 32 bytes in base64. Generate one with: openssl rand -base64 32');
};
