import { describeAsk } from '../../domain/calendar/asked.ts';
import type { Sizes } from '../../domain/holds/claim.ts';
import { describeSizes } from '../../domain/holds/results.ts';
import { WAKE_ANNOTATION } from '../../domain/holds/ledger.ts';
import { WAKE_HOLD_ID } from '../../domain/holds/wake-until.ts';
import type { HoldInfo } from '../../domain/inspect/inspection.ts';
import { when } from '../support/time.ts';

/** An autoscaler picks the replicas, so its bounds alone are a target's own size, unless that is 0. */
export function describeOwnSize({ replicas, ...rest }: Sizes): string {
  const hasAutoscaler = (rest.min ?? rest.max) !== undefined;
  return describeSizes(hasAutoscaler && replicas !== 0 ? rest : { replicas, ...rest });
}

/** `Held by:` and, for each hold, what it asks, until when, who asked and why. */
export function holdLines(holds: readonly HoldInfo[]): string[] {
  return holds.flatMap(linesOf).map((line, index) => (index === 0 ? 'Held by:' : '').padEnd(11) + line);
}

function linesOf(hold: HoldInfo): string[] {
  const { until, by, reason, verified, approvedBy } = hold;
  // On a line that has none of the caller's text, so that no name or reason can pass for it.
  const checked = [verified && 'name verified', approvedBy && `approved by ${approvedBy}`].filter(Boolean);
  const why = [by && `asked by ${by}`, hold.id !== WAKE_HOLD_ID && reason].filter(Boolean).join(': ');
  return [
    `${nameOfHold(hold)}: ${askOf(hold)}`,
    `  ${[hold.ask.untilWoken ? 'with no planned end' : `until ${when(until)}`, ...checked].join(', ')}`,
    ...(why ? [`  ${why}`] : []),
  ];
}

export function nameOfHold({ id, owner }: HoldInfo): string {
  if (owner === null) return 'a scale by hand';
  if (id === WAKE_HOLD_ID) return `the annotation ${WAKE_ANNOTATION}`;
  return owner === id ? id : `${owner}, window ${id}`;
}

function askOf({ ask }: HoldInfo): string {
  if (ask.resize === undefined) return describeAsk(ask);
  const { min, max } = ask.resize;
  return min === max ? `exactly ${min}` : describeAsk({ min, max });
}
