import { formatInstant } from '../../domain/calendar/zone.ts';
import { formatDuration } from '../../domain/duration.ts';

export function localZone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';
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
