/** `*` matches every type, and `payment.*` every type below `payment`, including types that are added later. */
export const matchesPattern = (pattern: string, eventType: string): boolean =>
  pattern === '*' || pattern === eventType || (pattern.endsWith('.*') && eventType.startsWith(pattern.slice(0, -1)));

export const isSubscribed = (patterns: string[], eventType: string): boolean =>
  patterns.some((pattern) => matchesPattern(pattern, eventType));
