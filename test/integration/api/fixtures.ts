import { createTest } from '../../support/in-process.ts';

export const SECOND_OPERATOR_KEY = 'the-second-operator-key-0123456789abcdef';

export const test = createTest({
  PAYHOOK_OPERATOR_KEY: `the-first-operator-key-0123456789abcdef, ${SECOND_OPERATOR_KEY}`,
  PAYHOOK_EGRESS_IPS: '203.0.113.7, 2001:db8::/64',
  PAYHOOK_RETRY_SCHEDULE: '1h',
});
