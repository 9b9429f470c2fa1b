import { formatDuration, SECOND } from '../duration.ts';
import { plural } from '../text.ts';

/** One finding of `kubetide doctor`. */
export interface Check {
  check: string;
  cluster?: string;
  status: 'ok' | 'warn' | 'fail';
  message: string;
  /** Unless it is ok. */
  fix?: string;
}

/** Before it, Temporal's update-with-start is switched off, and every policy and resize starts with that. */
const OLDEST_TEMPORAL_MINOR = 26;

export function temporalCheck(version: string, namespace: string, running: number): Check {
  const oldest = `1.${OLDEST_TEMPORAL_MINOR}`;
  if (Number(/^v?1\.(\d+)/.exec(version)?.[1]) < OLDEST_TEMPORAL_MINOR) {
    const message = `Temporal ${version} is too old to start policies and resizes`;
    return { check: 'temporal', status: 'fail', message, fix: `Upgrade the Temporal server to ${oldest} or later.` };
  }
  const message = `Temporal ${version || 'of an unknown version'} answers (kubetide needs ${oldest} or later), and namespace "${namespace}" has ${plural(running, 'running workflow')}`;
  return { check: 'temporal', status: 'ok', message };
}

/** Two readings of one clock. */
export interface Interval {
  from: number;
  to: number;
}

const SKEW = { warn: 2 * SECOND, fail: 30 * SECOND };

/**
 * How far ahead the clock of `inner` is, given that it was read during `outer`; negative if it is behind.
 * It is the least that the readings prove, so a slow network never shows as skew.
 */
export function skewOf(inner: Interval, outer: Interval): number {
  return Math.min(0, inner.from - outer.from) || Math.max(0, inner.to - outer.to);
}

/** `skew` is that of `clock` against `reference`. */
export function clockCheck(clock: string, reference: string, skew: number): Check {
  const size = Math.abs(skew);
  if (size < SKEW.warn) return { check: 'clock', status: 'ok', message: `${clock} agrees with ${reference}` };
  return {
    check: 'clock',
    status: size < SKEW.fail ? 'warn' : 'fail',
    message: `${clock} is ${formatDuration(size)} ${skew > 0 ? 'ahead of' : 'behind'} ${reference}`,
    fix: 'Synchronise both machines with NTP. Windows open, and holds end, early or late by this much.',
  };
}
