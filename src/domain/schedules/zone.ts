import { findZone } from '../calendar/zone.ts';

/** The runtime takes other abbreviations too, which the time zone database lacks: its BST is Bangladesh. */
const ABBREVIATIONS = ['EST', 'HST', 'MET', 'MST', 'PRC', 'ROC', 'ROK', 'UCT'];

/** As `findZone`, but also for the database's old names (`Japan`, `EST5EDT`), which existing schedules may use. */
export function findScheduleZone(text: string): string {
  const name = text.trim();
  const mayBeOld = ABBREVIATIONS.includes(name) || /^[a-z][\w+-]{3,}$|^(GB|NZ)$/i.test(name);
  return findZone(mayBeOld ? presentName(name) : name);
}

function presentName(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return timeZone;
  }
}
