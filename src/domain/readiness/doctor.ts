import type { Check } from '../doctor/check.ts';
import { nameOf } from '../holds/scalable.ts';
import { shortTime } from '../instant.ts';
import type { PolicyStatus } from '../policies/state.ts';
import { describeShortfall } from './fit.ts';
import { describeNotReady } from './state.ts';

const MOST_POLICIES = 10;

/** What the running policies know to be late, or not to fit. */
export function readinessChecks(policies: readonly PolicyStatus[]): Check[] {
  const check = 'ready';
  const andMore = (count: number): string => (count > 1 ? ` (and ${count - 1} more)` : '');
  const late = policies.flatMap(({ name, notReady = [] }) =>
    notReady.slice(0, 1).map((first): Check => ({
      check,
      status: 'fail',
      message: `policy/${name}: ${nameOf(first)} in ${first.namespace}: ${describeNotReady(first)}${andMore(notReady.length)}`,
      fix: `Remove that cause, and the pods start by themselves. "kubetide status ${name}" lists them all.`,
    })),
  );
  const unfit = policies.flatMap(({ name, willNotFit = [] }) =>
    willNotFit.slice(0, 1).map((first): Check => ({
      check,
      status: 'warn',
      message: `policy/${name}: the window ${first.window} will not fit at ${shortTime(first.at)}: ${describeShortfall(first)}${andMore(willNotFit.length)}`,
      fix: 'Raise that limit, or have the window ask for less.',
    })),
  );
  const checks = [...late.slice(0, MOST_POLICIES), ...unfit.slice(0, MOST_POLICIES)];
  return checks.length > 0
    ? checks
    : [{ check, status: 'ok', message: 'no policy has pods that are late, or that will not fit' }];
}
