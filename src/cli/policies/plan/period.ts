import { parseDateTime } from '../../../domain/calendar/wall-time.ts';
import { formatInstant, parseInstant } from '../../../domain/calendar/zone.ts';
import { DAY, SECOND } from '../../../domain/duration.ts';
import { KubetideError } from '../../../domain/errors.ts';

/** [from, to) in epoch milliseconds. */
export interface Period {
  from: number;
  to: number;
}

/** `--from` and `--to` as typed. A local time is another instant in each document's zone. */
export interface PeriodRequest {
  from?: string;
  to?: string;
  now: number;
}

const MAX_YEARS = 5;

/** A flag parser that keeps the text, since the zone is not known yet. */
export function dateTimeText(text: string): string {
  parseDateTime(text);
  return text;
}

/** By default, a week from now. */
export function periodIn(zone: string, request: PeriodRequest): Period {
  const from =
    request.from === undefined ? Math.floor(request.now / SECOND) * SECOND : parseInstant(request.from, zone);
  const to = request.to === undefined ? from + 7 * DAY : parseInstant(request.to, zone);
  if (to <= from) {
    throw new KubetideError(
      'InvalidInput',
      `--to must be later than the start, ${formatInstant(from, zone)} in ${zone}`,
    );
  }
  if (to - from > MAX_YEARS * 366 * DAY) {
    throw new KubetideError('InvalidInput', `--from and --to may be at most ${MAX_YEARS} years apart`);
  }
  return { from, to };
}
