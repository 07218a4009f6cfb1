import { randomBytes } from 'node:crypto';
import {
  applyEdits,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { UsageError } from './errors.ts';
import { splitOnce } from './parsers.ts';

const PATH_PATTERN = /^(?:[^.[\]]+|\[[^[\]]+\])(?:\.[^.[\]]+|\[[^[\]]+\])*$/;
const PATH_SEGMENT_PATTERN = /\[(["']?)(?<bracketed>[^[\]]+?)\1\]|[^.[\]]+/g;

/** Throws a `UsageError` that names `sourceName` unless `text` is a JSON object. */
export function assertJsonObject(text: string, sourceName: string): void {
  if (parseJsonTree(text, sourceName).type !== 'object') {
    throw new UsageError(`${sourceName} must contain a JSON object.`);
  }
}

/** Applies `path=text` or `path:=json` to the JSON text `data`. It edits the text, so all numbers keep their digits. */
export function applyAssignment(data: string, assignment: string): string {
  const sourceName = `--set ${assignment}`;
  const [target = '', value] = splitOnce(assignment, '=') ?? [];
  const pathText = target.replace(/\s*:$/, '');
  if (!PATH_PATTERN.test(pathText) || value === undefined) {
    throw new UsageError(`${sourceName}: expected a form such as amount=10.00, metadata[cart]=new or items[0].qty:=3.`);
  }
  const isJsonValue = target.endsWith(':');
  if (isJsonValue) parseJsonTree(value, sourceName);

  const path = resolvePath(parseJsonTree(data, 'data'), pathText, sourceName);
  const placeholder = randomBytes(16).toString('hex');
  const editedData = applyEdits(data, modify(data, path, placeholder, {}));
  return editedData.replace(`"${placeholder}"`, () => (isJsonValue ? value : JSON.stringify(value)));
}

/** Splits `pathText` into keys and indexes. A number is an index in an array, and `[0]` creates a missing array. */
function resolvePath(root: Node, pathText: string, sourceName: string): JSONPath {
  const path: JSONPath = [];
  for (const { 0: token, groups } of pathText.matchAll(PATH_SEGMENT_PATTERN)) {
    const key = groups?.bracketed ?? token;
    const parent = findNodeAtLocation(root, path);
    const parentName = path.join('.');
    if (parent?.type === 'array') {
      const length = parent.children?.length ?? 0;
      if (!/^\d+$/.test(key) || Number(key) > length) {
        throw new UsageError(`${sourceName}: ${parentName} is an array, so the index must be from 0 to ${length}.`);
      }
      path.push(Number(key));
    } else if (parent && parent.type !== 'object') {
      throw new UsageError(`${sourceName}: ${parentName} has the type ${parent.type}, and is not an object.`);
    } else {
      path.push(!parent && token === '[0]' ? 0 : key);
    }
  }
  return path;
}

function parseJsonTree(text: string, sourceName: string): Node {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { disallowComments: true });
  const [error] = errors;
  if (!error) return tree as Node;
  const lineNumber = text.slice(0, error.offset).split('\n').length;
  throw new UsageError(`${sourceName} is not valid JSON: ${printParseErrorCode(error.error)} on line ${lineNumber}.`);
}
