import { OPERATOR_MERCHANT } from '../domain/enums.ts';
import type { PauseState } from '../domain/pause.ts';
import { readPauseState, writePauseState } from '../store/pause.ts';
import { recordAuditEntry } from './audit.ts';
import type { TransactionContext } from './context.ts';

const AUDIT_TARGET = { merchantId: OPERATOR_MERCHANT, targetId: OPERATOR_MERCHANT };

/** Stops all processes from starting a POST. During a pause it only replaces the reason, if one is given. */
export async function pauseSending(context: TransactionContext, reason?: string): Promise<PauseState> {
  const previous = await readPauseState(context.transaction);
  const paused = { ...previous, pausedAt: previous.pausedAt ?? context.clock.now(), reason: reason ?? previous.reason };
  if (previous.pausedAt !== null && paused.reason === previous.reason) return previous;
  await writePauseState(context.transaction, paused);
  await recordAuditEntry(context, { ...AUDIT_TARGET, action: 'sending.paused', details: { reason: paused.reason } });
  return paused;
}

export async function resumeSending(context: TransactionContext): Promise<PauseState> {
  const previous = await readPauseState(context.transaction);
  if (previous.pausedAt === null) return previous;
  const resumed = { pausedAt: null, reason: null, resumedAt: context.clock.now() };
  await writePauseState(context.transaction, resumed);
  await recordAuditEntry(context, { ...AUDIT_TARGET, action: 'sending.resumed' });
  return resumed;
}
