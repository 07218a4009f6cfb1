import { sql } from 'kysely';
import { NEVER_PAUSED, type PauseState } from '../domain/pause.ts';
import type { Queryable, Transaction } from './database.ts';
import { findMetaValue, setMetaValue } from './meta.ts';

/** An expression for the input of `parsePauseState`, so that another statement can read it without a round trip. */
export const PAUSE_STATE = sql<string | null>`(select value from meta where name = 'pause')`;

export const parsePauseState = (json: string | null | undefined): PauseState =>
  json ? JSON.parse(json) : NEVER_PAUSED;

export const readPauseState = async (queryable: Queryable): Promise<PauseState> =>
  parsePauseState(await findMetaValue(queryable, 'pause'));

export const writePauseState = (transaction: Transaction, state: PauseState): Promise<void> =>
  setMetaValue(transaction, 'pause', JSON.stringify(state));
