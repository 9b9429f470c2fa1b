import type { PolicyWindow } from '../policies/window.ts';
import type { OpenWindow } from './ask.ts';

/**
 * The windows with `untilWoken` that are not open. A claim has them with a time that has passed, so that they put
 * nothing to sleep, and only keep asleep what is.
 */
export function closedSleeps(windows: readonly PolicyWindow[], open: readonly OpenWindow[]): OpenWindow[] {
  return windows
    .filter(({ name, untilWoken }) => untilWoken && !open.some((one) => one.name === name))
    .map(({ name }) => ({ name, until: 0, ask: { atMost: 0, untilWoken: true } }));
}

export function isClosedSleep({ until, ask }: Pick<OpenWindow, 'until' | 'ask'>): boolean {
  return ask.untilWoken === true && until === 0;
}
