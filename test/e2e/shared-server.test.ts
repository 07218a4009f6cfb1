import { describe } from 'vitest';
import { test } from './shared-server.ts';

// The tests share one process, which is restarted if a previous test stopped it.
test.beforeEach(({ payhook }) => (payhook.isRunning() ? undefined : payhook.start()));

describe('the CLI', () => import('./cli/cli.suite.ts'));
describe('privacy', () => import('./api/privacy.suite.ts'));
describe('a full disk', () => import('./reliability/full-disk.suite.ts'));
describe('delivery', () => import('./delivery/features.suite.ts'));
describe('shutdown', () => import('./reliability/shutdown.suite.ts'));
describe('Temporal operations', () => import('./delivery/temporal.suite.ts'));
describe('the workflow lifecycle', () => import('./reliability/workflow-lifecycle.suite.ts'));
describe('a backlog', () => import('./delivery/backlog.suite.ts'));
