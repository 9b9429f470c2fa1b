import { describeAsk } from '../../domain/calendar/asked.ts';
import type { HoldInfo } from '../../domain/inspect/inspection.ts';
import { when } from '../support/time.ts';

/** `Held by:` and, for each hold, what it asks, until when, who asked and why. */
export function holdLines(holds: readonly HoldInfo[]): string[] {
  return holds.flatMap(linesOf).map((line, index) => (index === 0 ? 'Held by:' : '').padEnd(11) + line);
}

function linesOf(hold: HoldInfo): string[] {
  const { until, by, reason } = hold;
  const why = [by && `asked by ${by}`, reason].filter(Boolean).join(': ');
  return [`${nameOf(hold)}: ${askOf(hold)}`, `  until ${when(until)}`, ...(why ? [`  ${why}`] : [])];
}

function nameOf({ id, owner }: HoldInfo): string {
  if (owner === null) return 'a scale by hand';
  return owner === id ? id : `${owner}, window ${id}`;
}

function askOf({ ask }: HoldInfo): string {
  if (ask.resize === undefined) return describeAsk(ask);
  const { min, max } = ask.resize;
  return min === max ? `exactly ${min}` : describeAsk({ min, max });
}
