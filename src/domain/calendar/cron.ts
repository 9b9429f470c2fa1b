import { Cron, CronPattern } from 'croner';
import { HOUR, MINUTE } from '../duration.ts';
import { KubetideError, messageOf } from '../errors.ts';
import { tidy, type WallTime } from './wall-time.ts';

/** A cron expression on the local clock. It knows no zone: the calendar has its own rule for clock changes. */
export interface CronRule {
  /** Milliseconds after midnight, in order. */
  times: number[];
  firesOn: (midnight: WallTime) => boolean;
}

export function parseCron(text: string): CronRule {
  const { hour, minute, pattern } = parsePattern(text);
  const days = new Cron(['0', '0', ...pattern.split(' ').slice(2)].join(' '), { utcOffset: 0 });
  const minutes = positionsSet(minute);
  return {
    times: positionsSet(hour).flatMap((hours) => minutes.map((past) => hours * HOUR + past * MINUTE)),
    firesOn: (midnight) => days.match(new Date(midnight)),
  };
}

function parsePattern(text: string): CronPattern {
  const typed = tidy(text).toUpperCase();
  try {
    if (!typed.startsWith('@') && typed.split(' ').length !== 5) {
      throw new Error('it needs five fields: minute, hour, day of month, month and day of week');
    }
    return new CronPattern(typed, undefined, { mode: '5-part', sloppyRanges: false });
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: /, '');
    throw new KubetideError('InvalidInput', `${JSON.stringify(text)} is not a cron expression: ${cause}`);
  }
}

function positionsSet(flags: readonly number[]): number[] {
  return flags.flatMap((flag, position) => (flag ? [position] : []));
}
