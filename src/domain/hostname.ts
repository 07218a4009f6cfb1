import { isIP } from 'node:net';

/** Removes the brackets of an IPv6 address and the trailing dot of a fully qualified name. */
export const normalizeHostname = (hostname: string): string => hostname.replace(/^\[|[\].]$/g, '');

/** Returns the addresses of an IP literal or a `localhost` name, and undefined for a name that needs a lookup. */
export function getLiteralAddresses(hostname: string): string[] | undefined {
  const name = normalizeHostname(hostname);
  if (isIP(name)) return [name];
  return name === 'localhost' || name.endsWith('.localhost') ? ['127.0.0.1', '::1'] : undefined;
}
