import { isIP } from 'node:net';
import { getBasicAuthHeader } from './basic-auth.ts';
import type { Mode } from './enums.ts';
import { ValidationError } from './errors.ts';
import { getLiteralAddresses, normalizeHostname } from './hostname.ts';
import { LIMITS } from './limits.ts';

const MAX_DNS_NAME_LENGTH = 253;
const DNS_LABEL = /^[\w-]{1,63}$/;
/** Splits the text after the scheme where the URL parser does: at the first `/`, `\`, `?` or `#`. */
const AUTHORITY_AND_REMAINDER = /^ *https?:[/\\]*([^/\\?#]*)(.*)$/is;
/** A second scheme after the first, as in `https://https://host`, or a URL that was pasted twice. */
const REPEATED_SCHEME = /^ *https?:[/\\]*(https?(:|[/\\])[/\\]|[^/\\?#]*:\/\/)/i;
const QUERY_PARAMETER = /[?&][^?&=@#]*=[^&#]*/g;

/**
 * Returns whether `text` seems to have credentials with an unescaped delimiter. The parser would take their beginning
 * for the host, and the rest for a path that the API shows: `https://books:2024/tea@host/` has the host `books`.
 */
function hasUnescapedCredentials(text: string, url: URL | null): boolean {
  const [, authority = '', remainder = ''] = AUTHORITY_AND_REMAINDER.exec(text) ?? [];
  if (!remainder.includes('@')) return false;
  if (!url) return true;
  if (getLiteralAddresses(url.hostname) && !authority.includes('@')) return false;
  if (!url.hostname.includes('.')) return true;
  // With a plausible host, `/@name` and `?email=a@b` are ordinary, and so is any `@` if no password can have begun.
  return authority.includes(':') && /(?<!\/)@/.test(remainder.replace(QUERY_PARAMETER, ''));
}

function isValidHost(hostname: string): boolean {
  const name = normalizeHostname(hostname);
  return (
    isIP(name) !== 0 || (name.length <= MAX_DNS_NAME_LENGTH && name.split('.').every((label) => DNS_LABEL.test(label)))
  );
}

/**
 * Validates an endpoint URL, and returns its normalized form separately from its credentials. A host name is not
 * resolved here: its addresses are checked at each connection.
 */
export function parseEndpointUrl(
  text: string,
  mode: Mode,
  isAddressAllowed: (address: string) => boolean,
  field = 'url',
): { url: string; basicAuth?: string } {
  const createUrlError = (problem: string, code = 'invalid_url') => new ValidationError(field, problem, code);
  const url = URL.parse(text);
  if (REPEATED_SCHEME.test(text)) throw createUrlError('must have only one scheme, as in https://example.com/hooks');
  if (hasUnescapedCredentials(text, url)) {
    throw createUrlError(
      'has an "@" after its host. Escape / \\ ? # in a user name or password as %2F %5C %3F %23, and any other "@" as %40',
    );
  }
  // The parser silently drops line breaks and tabs, which would join two pasted values.
  if (!url || /\p{Cc}/u.test(text)) throw createUrlError('must be a full URL, such as https://example.com/hooks');

  const schemes = mode === 'test' ? ['https', 'http'] : ['https'];
  if (!schemes.includes(url.protocol.slice(0, -1)))
    throw createUrlError(`must use ${schemes.join(' or ')} in ${mode} mode`);
  if (!isValidHost(url.hostname)) {
    throw createUrlError(
      `must have an IP address or a DNS name as its host: at most ${MAX_DNS_NAME_LENGTH} characters, in labels of 1 to 63 letters, digits, "-" or "_"`,
    );
  }
  if (url.port === '0') throw createUrlError('must not use port 0');
  if (getLiteralAddresses(url.hostname)?.some(isAddressAllowed) === false) {
    throw createUrlError(`must point to a public address, and ${url.hostname} is not one`, 'blocked_address');
  }

  const basicAuth = getBasicAuthHeader(url);
  const { href } = Object.assign(url, { username: '', password: '', hash: '' });
  // The limit applies to the encoded form, so that a client can send back any URL that the API returns.
  if (href.length > LIMITS.urlLength)
    throw createUrlError(`must be at most ${LIMITS.urlLength} characters once it is encoded`);
  return { url: href, basicAuth };
}
