import { parseHolidays, type CalendarOptions, type Holidays } from '../icalendar/holidays.ts';
import { readFileWith } from './text-file.ts';

export type { Holidays };

/** The holidays of an iCalendar file. Its warnings and errors name the file. */
export async function readHolidays(
  path: string,
  zone: string,
  now: number,
  options?: CalendarOptions,
): Promise<Holidays> {
  const { warnings, ...days } = await readFileWith(path, (bytes) => parseHolidays(bytes, zone, now, options));
  return { ...days, warnings: warnings.map((warning) => `${path} ${warning}`) };
}
