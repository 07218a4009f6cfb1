import type { ServiceContext } from '../services/context.ts';
import { advanceSecurityCheck, type CheckSender } from '../services/security-checks.ts';
import { findRunningSecurityChecks } from '../store/security-checks.ts';
import { type Job, processPages } from './periodic.ts';

const MAX_CONCURRENT_CHECKS = 50;

/** The checks run concurrently, so that a receiver that hangs delays no other. */
export const createSecurityCheckJob = (context: ServiceContext, sender: CheckSender): Job => ({
  name: 'security checks',
  intervalMs: 500,
  async run(signal) {
    const checks = await findRunningSecurityChecks(context.database, MAX_CONCURRENT_CHECKS);
    const runs = checks.map((check) => processPages(signal, () => advanceSecurityCheck(context, sender, check)));
    await Promise.allSettled(runs);
    await Promise.all(runs);
  },
});
