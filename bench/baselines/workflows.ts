import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';

const { postEvent, recordAttempt } = proxyActivities({ startToCloseTimeout: '10s' });
const { doNothing } = proxyLocalActivities({ startToCloseTimeout: '10s' });

export async function deliverEvent(event: { id: string }): Promise<void> {
  await recordAttempt(event.id, await postEvent(event));
}

export async function runNoOpActivity(): Promise<void> {
  await doNothing();
}
