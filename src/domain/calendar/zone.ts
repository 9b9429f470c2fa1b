import { LRUCache } from 'lru-cache';
import { DAY, HOUR, MINUTE, SECOND } from '../duration.ts';
import { KubetideError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { parseDateTime, type WallTime } from './wall-time.ts';

/** Abbreviations that mean one thing. The others do not: to the runtime, BST is Bangladesh and EST has no summer time. */
const PLAIN_ABBREVIATIONS = ['UTC', 'GMT', 'CET', 'EET', 'WET'];
const MAX_CACHED_ZONES = 1000;

const formats = new LRUCache<string, Intl.DateTimeFormat>({ max: MAX_CACHED_ZONES, memoMethod: newFormat });

/** The zone that `text` names, whatever its letter case, or `InvalidInput` with a suggestion. */
export function findZone(text: string): string {
  const typed = text.trim();
  if (PLAIN_ABBREVIATIONS.includes(typed.toUpperCase())) return typed.toUpperCase();
  const known = formats.memo(typed).resolvedOptions().timeZone;
  // The runtime knows some zones by a former name (Kyiv as Kiev), which people should not be shown.
  return known.toLowerCase() === typed.toLowerCase() ? known : typed;
}

function newFormat(timeZone: string): Intl.DateTimeFormat {
  if (!/^[a-z]+\//i.test(timeZone) && !PLAIN_ABBREVIATIONS.includes(timeZone.toUpperCase())) throw unknown(timeZone);
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, year: 'numeric', timeZoneName: 'longOffset' });
  } catch {
    throw unknown(timeZone);
  }
}

function unknown(typed: string): KubetideError {
  const zones = Intl.supportedValuesOf('timeZone');
  const city = `/${typed.split('/').at(-1)?.toLowerCase().replaceAll(' ', '_')}`;
  const sameCity = zones.find((zone) => zone.toLowerCase().endsWith(city));
  const hint = sameCity ? didYouMean(sameCity, zones) : didYouMean(typed, zones);
  return new KubetideError(
    'InvalidInput',
    `${JSON.stringify(typed)} is not a time zone.${hint || ' Use a name such as Europe/Berlin, America/New_York or UTC.'}`,
  );
}

/** Milliseconds east of UTC. */
export function offsetAt(instant: number, zone: string): number {
  if (zone === 'UTC') return 0;
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /([+\u2212-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(formats.memo(zone).format(instant)) ?? [];
  const size = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
  return sign === '+' ? size : 0 - size;
}

export function wallTimeAt(instant: number, zone: string): WallTime {
  return instant + offsetAt(instant, zone);
}

/** A skipped local time means the moment when the clocks jump, and a repeated one its first occurrence. */
export function instantOf(wall: WallTime, zone: string): number {
  const before = offsetAt(wall - DAY, zone);
  const after = offsetAt(wall + DAY, zone);
  if (before === after || offsetAt(wall - before, zone) === before) return wall - before;
  if (offsetAt(wall - after, zone) === after) return wall - after;
  return changeBetween(wall - after, wall - before, zone);
}

/** The instants in (`from`, `to`] at which the clocks change, and by how many milliseconds they go forward. */
export function clockChanges(from: number, to: number, zone: string): Array<{ at: number; shift: number }> {
  const changes = [];
  for (let start = from; start < to; start += DAY) {
    const end = Math.min(start + DAY, to);
    const shift = offsetAt(end, zone) - offsetAt(start, zone);
    if (shift !== 0) changes.push({ at: changeBetween(start, end, zone), shift });
  }
  return changes;
}

function changeBetween(earlier: number, later: number, zone: string): number {
  const before = offsetAt(earlier, zone);
  let low = earlier;
  let high = later;
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (offsetAt(middle, zone) === before) low = middle;
    else high = middle;
  }
  return high;
}

/** Epoch milliseconds of a date and time that carries an offset, or else is local to `zone`. */
export function parseInstant(text: string, zone: string): number {
  const { wall, offset } = parseDateTime(text);
  return offset === undefined ? instantOf(wall, zone) : wall - offset;
}

/** For people: `Mon 2027-01-04 11:30`, with seconds if there are any. */
export function formatInstant(instant: number, zone: string): string {
  const local = new Date(wallTimeAt(instant, zone));
  const dateAndTime = local.toISOString().slice(0, 19).replace('T', ' ').replace(/:00$/, '');
  return `${local.toUTCString().slice(0, 3)} ${dateAndTime}`;
}
