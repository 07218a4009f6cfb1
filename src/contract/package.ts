import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

export const VERSION: string = require('#package.json').version;

/** Returns the absolute path of a build output, whether the caller runs from the source or from `dist`. */
export const getBuildPath = (path: string): string => join(dirname(require.resolve('#package.json')), 'dist', path);
