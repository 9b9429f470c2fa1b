import { SECOND } from '../duration.ts';
import { backOff } from '../back-off.ts';

/** What calls for a pass: a new set, or a cluster that has moved away from the old one. */
export type PassCause = 'change' | 'drift';

export interface Pace {
  /** When the last pass ended. */
  lastPass: number;
  /** How many passes have followed closely on one another, by cause. */
  streaks: Record<PassCause, number>;
}

/** A pass that is called for within `quiet` of the last waits twice as long as that one did, up to `longest`. */
const RULES: Record<PassCause, { first: number; longest: number; quiet: number }> = {
  change: { first: 100, longest: 2 * SECOND, quiet: SECOND },
  // Something that undoes each repair, such as a GitOps controller, is answered ever more slowly.
  drift: { first: 25, longest: 10 * SECOND, quiet: 10 * SECOND },
};

export function restedPace(): Pace {
  return { lastPass: 0, streaks: { change: 0, drift: 0 } };
}

/** When a pass that is called for `now` may begin. A lone one begins at once, and a burst shares a few. */
export function nextPass({ lastPass, streaks }: Pace, cause: PassCause, now: number): { at: number; pace: Pace } {
  const rule = RULES[cause];
  const streak = now - lastPass < rule.quiet ? streaks[cause] + 1 : 0;
  const at = streak === 0 ? now : lastPass + backOff(rule, streak - 1);
  return { at, pace: { lastPass, streaks: { ...streaks, [cause]: streak } } };
}
