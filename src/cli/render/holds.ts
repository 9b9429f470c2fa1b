import { describeAsk } from '../../domain/calendar/asked.ts';
import type { HoldInfo } from '../../domain/holds/inspection.ts';
import { when } from './time.ts';

/** `Held by:` and, for each hold, what it asks, until when, who asked and why. */
export function holdLines(holds: readonly HoldInfo[]): string[] {
  return holds
    .flatMap(({ id, owner, ask, until, by, reason }) => {
      const name = owner === null ? 'a scale by hand' : owner === id ? id : `${owner}, window ${id}`;
      const { min, max } = ask.resize ?? {};
      const bounds =
        min === max
          ? `exactly ${min}`
          : [min !== undefined && `min ${min}`, max !== undefined && `max ${max}`].filter(Boolean).join(', ');
      const why = [by && `asked by ${by}`, reason].filter(Boolean).join(': ');
      return [
        `${name}: ${ask.resize ? bounds : describeAsk(ask)}`,
        `  until ${when(until)}`,
        ...(why ? [`  ${why}`] : []),
      ];
    })
    .map((line, index) => (index === 0 ? 'Held by:' : '').padEnd(11) + line);
}
