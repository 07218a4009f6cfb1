import { EventEmitter } from 'node:events';

/** Returns a clock that is real time plus an offset. `advance` increases the offset and emits `advanced`. */
export function createOffsetClock() {
  let offsetMs = 0;
  const clock = Object.assign(new EventEmitter().setMaxListeners(0), {
    now: () => Date.now() + offsetMs,
    advance(durationMs: number) {
      offsetMs += durationMs;
      clock.emit('advanced');
    },
  });
  return clock;
}
