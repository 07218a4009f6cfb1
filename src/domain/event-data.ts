/** A JSON number as it was published, since a double would round it. */
export class SourceNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Returns the value at a dotted path within an event's `data`, or undefined. A number is a `SourceNumber`. */
export type DataReader = (path: string) => unknown;

function getChild(parent: unknown, name: string): unknown {
  const isContainer = Array.isArray(parent)
    ? name !== 'length'
    : typeof parent === 'object' && parent !== null && !(parent instanceof SourceNumber);
  return isContainer && Object.hasOwn(parent as object, name) ? (parent as Record<string, unknown>)[name] : undefined;
}

const reviveNumber = (_: string, value: unknown, context?: { source?: string }): unknown =>
  typeof value === 'number' ? new SourceNumber(context?.source as string) : value;

/** Parses `body` at the first read. A reviver is several times as slow, so it runs only once a number is read. */
export function createDataReader(body: Buffer): DataReader {
  let data: unknown;
  const readPath = (path: string) => path.split('.').reduce(getChild, data);
  return (path) => {
    data ??= JSON.parse(body.toString()).data;
    const value = readPath(path);
    if (typeof value !== 'number') return value;
    data = JSON.parse(body.toString(), reviveNumber).data;
    return readPath(path);
  };
}
