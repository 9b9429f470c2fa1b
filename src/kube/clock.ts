// Workflows decide by Temporal's clock when a hold begins and ends, so the code that carries that out must use it too.

/** Temporal's clock less this machine's. It is zero in a process that runs no activities. */
let offset = 0;

/** The time by Temporal's clock, in milliseconds. */
export function now(): number {
  return Date.now() + offset;
}

/** For timers: what this machine's clock will read at one of Temporal's instants. */
export function toLocalTime(instant: number): number {
  return instant - offset;
}

/** Temporal's clock read `instant` at some moment between `from` and `to` on this machine's. Returns the offset. */
export function adjustClock(instant: number, from: number, to: number): number {
  const fits = (candidate: number): boolean => from + candidate <= instant && instant <= to + candidate;
  offset = [0, offset].find(fits) ?? Math.round(instant - (from + to) / 2);
  return offset;
}
