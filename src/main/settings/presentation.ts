// The settings of what merchants see: the brand, the console's frame and emails.
import { readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { type Brand, DEFAULT_BRAND_NAME } from '../../domain/brand.ts';
import type { EmailSettings } from '../../notifications/mailer.ts';
import type { Parser, Reader } from './environment.ts';
import { createListParser, parseBaseUrl, parseReadablePath, parseUrl } from './parsers.ts';

const LOGO_TYPES: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.svg': 'image/svg+xml',
  '.webp': 'image/webp',
};
const MAX_LOGO_BYTES = 256 * 1024;

const parseBrandName: Parser<string> = (value) => {
  if (value.length > 60 || /\p{Cc}/u.test(value)) throw new Error('must be one line of at most 60 characters');
  return value;
};

const parseLogo: Parser<Brand['logo']> = (value) => {
  const contentType = LOGO_TYPES[extname(value).toLowerCase()];
  if (!contentType) throw new Error(`must be a file that ends in ${Object.keys(LOGO_TYPES).join(', ')}`);
  const bytes = readFileSync(parseReadablePath(value));
  if (bytes.length === 0 || bytes.length > MAX_LOGO_BYTES)
    throw new Error(`must be an image of at most ${MAX_LOGO_BYTES / 1024} KiB`);
  return { bytes, contentType };
};

const parseColor: Parser<string> = (value) => {
  const [, digits] = /^#?([\da-f]{3}|[\da-f]{6})$/.exec(value.toLowerCase()) ?? [];
  if (!digits) throw new Error(`must be a hexadecimal colour such as #0a7d55, not "${value}"`);
  return `#${digits.length === 3 ? digits.replace(/./g, '$&$&') : digits}`;
};

const parseOrigin: Parser<string> = (value) => {
  const { origin, href } = parseUrl(value, ['http', 'https']);
  if (href !== `${origin}/` || !/^[\w.:/[\]-]+$/.test(origin.replace('//*.', '//'))) {
    throw new Error(`must list origins without a path, such as https://dashboard.example.com, not "${value}"`);
  }
  return origin;
};

const parseSender: Parser<EmailSettings['from']> = (value) => {
  const [, name = '', bracketed] = /^"?(.*?)"?\s*<(.*)>$/.exec(value) ?? [];
  const address = (bracketed ?? value).trim();
  if (!/^[^\s@<>,;]+@[^\s@<>,;]+$/.test(address))
    throw new Error('must be an address, such as Webhooks <webhooks@example.com>');
  return { name, address };
};

export const readBrand = ({ read, readOptional }: Reader): Brand => ({
  name: read('PAYHOOK_BRAND_NAME', parseBrandName, DEFAULT_BRAND_NAME),
  logo: readOptional('PAYHOOK_BRAND_LOGO', parseLogo),
  color: readOptional('PAYHOOK_BRAND_COLOR', parseColor),
});

export const readFrameAncestors = ({ readOptional }: Reader): string[] =>
  readOptional('PAYHOOK_FRAME_ANCESTORS', createListParser(parseOrigin)) ?? [];

/** Returns undefined without an SMTP server. An email links to the console, so it also needs the public URL. */
export function readEmailSettings({ read, readOptional }: Reader): EmailSettings | undefined {
  const smtpUrl = readOptional('PAYHOOK_SMTP_URL', (value) => parseUrl(value, ['smtp', 'smtps']));
  if (!smtpUrl) return void readOptional('PAYHOOK_EMAIL_FROM', parseSender);
  return {
    destination: { smtpUrl },
    from: read('PAYHOOK_EMAIL_FROM', parseSender),
    consoleUrl: read('PAYHOOK_PUBLIC_URL', parseBaseUrl),
  };
}
