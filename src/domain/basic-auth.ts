import querystring from 'node:querystring';

/** Returns the URL's credentials as an `Authorization` header value, or undefined if it has none. */
export function getBasicAuthHeader({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(querystring.unescape(`${username}:${password}`)).toString('base64')}`;
}
