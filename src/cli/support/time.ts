import { realpathSync } from 'node:fs';
import { findZone, formatInstant } from '../../domain/calendar/zone.ts';
import { formatDuration } from '../../domain/duration.ts';

/** The user's zone. `TZ` may be a file, a rule or empty, for which the runtime has no name. */
export function localZone(): string {
  for (const guess of [namedZone, zoneOfOffset]) {
    try {
      return findZone(guess());
    } catch {
      continue;
    }
  }
  return 'UTC';
}

/** A file such as `:/etc/localtime` is a link into the zone database. */
function namedZone(): string {
  const path = /^:?(\/.*)/.exec(process.env['TZ'] ?? '')?.[1];
  if (path === undefined) return new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return realpathSync(path).replace(/^.*\/zoneinfo\//, '');
}

/** `Etc/GMT+3` is three hours behind UTC. */
function zoneOfOffset(): string {
  const behind = new Date().getTimezoneOffset() / 60;
  return behind === 0 ? 'UTC' : `Etc/GMT${behind > 0 ? '+' : ''}${behind}`;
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
