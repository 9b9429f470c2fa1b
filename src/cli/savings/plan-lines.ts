import type { Load } from '../../domain/inspect/load.ts';
import type { CalendarEffect } from '../../domain/savings/forecast.ts';
import { formatMoney, toHours, type Prices } from '../../domain/savings/prices.ts';
import { printable, someOf } from '../../domain/text.ts';
import { describeLoad } from '../holds/result-lines.ts';

/** The sentences in which `plan` says what a policy saves and adds. */
export function effectLines({ weekly, once }: CalendarEffect, prices: Prices | undefined): string[] {
  const describe = (load: Load): string => {
    const amounts = describeLoad(load, '-hours');
    const { cost } = toHours(load, prices);
    if (amounts === undefined || !cost) return amounts ?? 'neither saves nor adds pods';
    return `${amounts}, which at your prices is ${formatMoney(Math.abs(cost), prices?.currency)} ${cost < 0 ? 'less' : 'more'}`;
  };
  const lines = [
    weekly && `Each week it ${describe(weekly)}.`,
    once && `In all, with ${someOf(once.windows)} it ${describe(once.total)}.`,
  ].flatMap((line) => (line ? printable(line) : []));
  return lines.length > 0 ? lines : ['Its windows have all ended.'];
}
