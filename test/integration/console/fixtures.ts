import { addBrowserFixtures, CONSOLE_TEST_ENV } from '../../support/console.ts';
import { createTest } from '../../support/in-process.ts';

/** Runs the built console in Chromium against the in-process server. */
export const test = addBrowserFixtures(createTest(CONSOLE_TEST_ENV));
