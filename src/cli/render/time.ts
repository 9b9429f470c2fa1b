import { realpathSync } from 'node:fs';
import { findZone, formatInstant, offsetAt } from '../../domain/calendar/zone.ts';
import { formatDuration, HOUR, MINUTE } from '../../domain/duration.ts';

/** The user's zone. `TZ` may be empty, a rule or a file, for which the runtime has no name, or a wrong one. */
export function localZone(): string {
  const now = new Date();
  const offset = -now.getTimezoneOffset() * MINUTE;
  // The signs of these zones are inverted.
  const fixed = (): string => (offset === 0 ? 'UTC' : `Etc/GMT${offset > 0 ? '-' : '+'}${Math.abs(offset) / HOUR}`);
  for (const guess of [runtimeZone, zoneOfFile, fixed]) {
    try {
      const zone = findZone(guess());
      if (offsetAt(now.getTime(), zone) === offset) return zone;
    } catch {
      continue;
    }
  }
  return 'UTC';
}

function runtimeZone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/** `:/etc/localtime`, where that links into the zone database. */
function zoneOfFile(): string {
  return realpathSync(process.env['TZ']?.replace(/^:/, '') ?? '').replace(/^.*\/zoneinfo\//, '');
}

/** In the user's own zone, to the second. */
export function localTime(iso: string): string {
  return formatInstant(Math.floor(Date.parse(iso) / 1000) * 1000, localZone());
}

/** `in 2h`, or `5m ago` */
export function fromNow(iso: string): string {
  const seconds = Math.round((Date.parse(iso) - Date.now()) / 1000);
  if (seconds === 0) return 'now';
  const span = formatDuration(Math.abs(seconds) * 1000);
  return seconds > 0 ? `in ${span}` : `${span} ago`;
}

export function when(iso: string): string {
  return `${localTime(iso)} ${localZone()} (${fromNow(iso)})`;
}
