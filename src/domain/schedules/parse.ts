import * as z from 'zod';
import { parseTimeOfDay } from '../calendar/wall-time.ts';
import { findZone } from '../calendar/zone.ts';
import { DAY, MINUTE, parseDuration } from '../duration.ts';
import { messageOf } from '../errors.ts';
import { InvalidFields, validate, type FieldPath, type Problem } from '../validate.ts';
import type { ValueOptions } from './options.ts';
import type { Entry, Schedule } from './schedule.ts';
import { DAYS, specSchema, type EntrySpec } from './schema.ts';
import { findScheduleZone } from './zone.ts';

interface ParsedSchedule {
  schedule: Schedule;
  /** What has a meaning, but probably not the one that its author had in mind. */
  warnings: Problem[];
}

type Note = (field: FieldPath, message: string) => void;

const objectSchema = z.object({ spec: specSchema });

/** Throws `InvalidFields`: one bad entry fails the whole schedule, whose value would otherwise be too low. */
export function parseSchedule(spec: unknown, options: ValueOptions): ParsedSchedule {
  const { schedules, scalingWindowDurationMinutes: minutes } = validate(objectSchema, { spec }).spec;
  const warnings: Problem[] = [];
  const entries = schedules.map((entry, index) => {
    const at = (field: FieldPath): FieldPath => ['spec', 'schedules', index, ...field];
    const required = (field: string): never => {
      throw new InvalidFields([{ path: at([field]), message: `is required for a ${entry.type} entry` }]);
    };
    const warn: Note = (field, message) => void warnings.push({ path: at(field), message });
    if (entry.value < 0) warn(['value'], 'is negative, and counts as 0');
    if ((entry.durationMinutes ?? 0) < 0) warn(['durationMinutes'], 'is negative, and counts as 0');
    return entry.type === 'OneTime'
      ? oneTime(entry, entry.date ?? required('date'), warn)
      : repeating(entry, entry.period ?? required('period'), findZone(options.defaultTimeZone), warn);
  });
  const window = minutes == null ? parseDuration(options.defaultWindow) : minutes * MINUTE;
  return { schedule: { entries, window, steps: options.rampSteps }, warnings };
}

function oneTime(entry: EntrySpec, date: string, warn: Note): Entry {
  const start = Date.parse(date.toUpperCase());
  const endDate = Date.parse((entry.endDate ?? date).toUpperCase());
  const end = Math.max(endDate, start + durationOf(entry));
  if (entry.period) warn(['period'], 'is ignored in a OneTime entry');
  if (endDate < start) warn(['endDate'], 'is before date, and is ignored');
  if (end === start) warn([], 'has no length, only ramps: set endDate or durationMinutes');
  return { type: 'OneTime', value: entry.value, start, end };
}

function repeating(entry: EntrySpec, period: NonNullable<EntrySpec['period']>, defaultZone: string, warn: Note): Entry {
  const startTime = parseTimeOfDay(period.startTime) ?? 0;
  const endTime = parseTimeOfDay(period.endTime ?? period.startTime) ?? 0;
  const duration = durationOf(entry);
  for (const field of ['date', 'endDate'] as const) if (entry[field]) warn([field], 'is ignored in a Repeating entry');
  if (period.days.length === 0) warn(['period', 'days'], 'is empty, so the entry never applies');
  if (endTime === startTime && duration === 0) warn([], 'has no length, only ramps: set endTime or durationMinutes');
  return {
    type: 'Repeating',
    value: entry.value,
    zone: zoneOf(period.timezone, defaultZone, (message) => warn(['period', 'timezone'], message)),
    weekdays: period.days.map((day) => DAYS.indexOf(day)),
    startTime,
    endTime: endTime < startTime ? endTime + DAY : endTime,
    duration,
  };
}

function durationOf({ durationMinutes }: EntrySpec): number {
  return Math.max(0, durationMinutes ?? 0) * MINUTE;
}

function zoneOf(text: string | null | undefined, defaultZone: string, warn: (message: string) => void): string {
  if (text == null) warn(`is missing, which a cluster refuses. Write "" for the default, ${defaultZone}`);
  if (!text?.trim()) return defaultZone;
  try {
    return findScheduleZone(text);
  } catch (error) {
    warn(`${messageOf(error)} The default, ${defaultZone}, is used.`);
    return defaultZone;
  }
}
