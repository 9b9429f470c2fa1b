import { parseHolidays, type Holidays } from '../../adapters/icalendar/holidays.ts';
import { readFileWith } from './text-file.ts';

export type { Holidays };

/** The holidays of an iCalendar file. Its warnings and errors name the file. */
export async function readHolidays(path: string, zone: string, now: number, timeLimit?: number): Promise<Holidays> {
  const { dates, warnings } = await readFileWith(path, (bytes) => parseHolidays(bytes, zone, now, timeLimit));
  return { dates, warnings: warnings.map((warning) => `${path} ${warning}`) };
}
