import { findZone } from '../calendar/zone.ts';

/** Zones of the tz database whose names look like those with summer time, but have none. */
const FIXED = new Map([
  ['EST', { zone: 'Etc/GMT+5', offset: 'UTC-5', likely: 'America/New_York' }],
  ['MST', { zone: 'Etc/GMT+7', offset: 'UTC-7', likely: 'America/Denver' }],
]);

const RENAMED = new Map([
  ['HST', 'Pacific/Honolulu'],
  ['MET', 'CET'],
  ['EST5EDT', 'America/New_York'],
  ['CST6CDT', 'America/Chicago'],
  ['MST7MDT', 'America/Denver'],
  ['PST8PDT', 'America/Los_Angeles'],
]);

/** The database's other old names, such as Japan. The runtime also takes BST or IST, which the scalers do not. */
const OLD_NAME = /^([A-Z][-A-Z\d+]{3,}|GB|NZ|PRC|ROC|ROK|UCT)$/;

/** A zone as the other scalers take it, under a name that a policy takes. */
export function sourceZone(text: string): { zone: string; warnings: string[] } {
  const name = text.trim().toUpperCase();
  const fixed = FIXED.get(name);
  if (fixed === undefined) return { zone: findZone(RENAMED.get(name) ?? presentName(name) ?? text), warnings: [] };
  const { zone, offset, likely } = fixed;
  return {
    zone,
    warnings: [
      `${name} has no summer time, so the policy is at ${offset} all year. For the local clock, use ${likely}`,
    ],
  };
}

function presentName(name: string): string | undefined {
  try {
    return OLD_NAME.test(name)
      ? new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone
      : undefined;
  } catch {
    return undefined;
  }
}
