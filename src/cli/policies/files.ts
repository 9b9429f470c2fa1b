import { dirname, isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { checkCalendar } from '../../domain/calendar/check.ts';
import { findZone, formatInstant, parseInstant } from '../../domain/calendar/zone.ts';
import { KubetideError } from '../../domain/errors.ts';
import { eventRulesSchema, mergeExceptions, type EventRules } from '../../domain/policies/except.ts';
import { parsePolicy, type Policy } from '../../domain/policies/schema.ts';
import { RESOURCE_KINDS } from '../../domain/resources/names.ts';
import { didYouMean } from '../../domain/suggest.ts';
import { InvalidFields, validate, type FieldPath, type Problem } from '../../domain/validate.ts';
import { describeAt, readDocuments, refusal, type SourceDocument } from '../../adapters/files/documents.ts';
import type { Holidays } from '../../adapters/files/icalendar.ts';
import { checkSetFlags, type SetFlags } from './set-flags.ts';

export interface LoadedPolicy {
  /** Checked, with the dates of its calendar files in place of their names. */
  policy: Policy;
  /** `file:line`. */
  source: string;
  /** For `warn`. Each names its file and line. */
  warnings: string[];
}

const KIND = 'ScalingPolicy';

const namesCalendar = z.object({ except: z.looseObject({ calendar: z.unknown().nonoptional() }) });
const namesConfigMap = z.object({ except: z.object({ configMap: z.unknown().nonoptional() }) });
const outline = z.object({ spec: z.looseObject({ windows: z.array(z.unknown()).catch([]) }) });

/** At least one policy unless the flags allow none, or `InvalidInput`. Recurring holidays are expanded around `now`. */
export async function readPolicies(
  paths: readonly string[],
  now: number,
  flags: SetFlags = {},
): Promise<LoadedPolicy[]> {
  const documents = await readDocuments(paths);
  checkSetFlags(flags, paths, documents.length);
  return loadPolicies(documents, now);
}

/** Every document must be a policy: to pass over one with a misspelt kind would let `apply --prune` delete it. */
export async function loadPolicies(
  documents: readonly SourceDocument[],
  now: number,
  holidaysAround: number = now,
): Promise<LoadedPolicy[]> {
  const byName = new Map<string, LoadedPolicy>();
  for (const document of documents) {
    const loaded = await loadPolicy(document, now, holidaysAround);
    const { name } = loaded.policy.metadata;
    const twin = byName.get(name);
    if (twin)
      throw refusal(document, [
        { path: ['metadata', 'name'], message: `"${name}" is also the name at ${twin.source}` },
      ]);
    byName.set(name, loaded);
  }
  return [...byName.values()];
}

async function loadPolicy(document: SourceDocument, now: number, holidaysAround: number): Promise<LoadedPolicy> {
  checkKind(document);
  const { manifest, calendars } = withoutCalendars(document);
  const draft = document.parse(() => parsePolicy(manifest));
  draft.spec.timeZone = zoneOf(document, draft);
  const warnings: Problem[] = [];
  for (const calendar of calendars) {
    const { path, window } = calendar;
    const owner = window === undefined ? draft.spec : draft.spec.windows[window];
    const holidays = await holidaysAt(document, calendar, draft.spec.timeZone, holidaysAround);
    if (owner) owner.except = mergeExceptions(owner.except, holidays);
    warnings.push(...holidays.warnings.map((message) => ({ path, message })));
  }
  const policy = calendars.length === 0 ? draft : document.parse(() => parsePolicy(draft));
  document.parse(() => checkCalendar(policy));
  warnings.push(...pastWindows(policy, now));
  return { policy, source: document.locate(), warnings: warnings.map((warning) => describeAt(document, warning)) };
}

function checkKind(document: SourceDocument): void {
  const { kind, value } = document;
  if (typeof value !== 'object') throw refusal(document, [{ path: [], message: `is plain text, not a ${KIND}` }]);
  const isResource = RESOURCE_KINDS.some((one) => one === kind && one !== KIND);
  const path = isResource ? ['kind'] : resourceFieldIn(value);
  if (path !== undefined)
    throw refusal(document, [{ path, message: `is for a Kubernetes resource: kubectl apply -f ${document.file}` }]);
  if (kind === undefined || kind === KIND) return;
  const message = `${JSON.stringify(kind)} is not ${KIND}.${didYouMean(kind, [KIND])}`;
  throw refusal(document, [{ path: ['kind'], message }]);
}

/** A field that only a resource can have. */
function resourceFieldIn(value: unknown): FieldPath | undefined {
  const spec = outline.safeParse(value).data?.spec;
  const field = ['suspend', 'enforce'].find((name) => spec?.[name] !== undefined);
  if (field !== undefined) return ['spec', field];
  const index = [spec, ...(spec?.windows ?? [])].findIndex((owner) => namesConfigMap.safeParse(owner).success);
  return index < 0 ? undefined : ['spec', ...(index === 0 ? [] : ['windows', index - 1]), 'except', 'configMap'];
}

function zoneOf(document: SourceDocument, { spec }: Policy): string {
  document.parse(() => checkCalendar({ spec: { timeZone: spec.timeZone, windows: [] } }));
  return findZone(spec.timeZone);
}

interface CalendarReference {
  path: FieldPath;
  file: string;
  events?: EventRules;
  /** The index of the window that names it. None: the policy does. */
  window?: number;
}

/** Copies what it changes, since YAML aliases can give several windows one `except`. */
function withoutCalendars(document: SourceDocument): { manifest: unknown; calendars: CalendarReference[] } {
  const spec = outline.safeParse(document.value).data?.spec;
  const calendars: CalendarReference[] = [];
  const strip = (owner: unknown, window?: number): unknown => {
    const except = namesCalendar.safeParse(owner).data?.except;
    if (except === undefined) return owner;
    const path = ['spec', ...(window === undefined ? [] : ['windows', window]), 'except', 'calendar'];
    const { calendar, events: rules, ...rest } = except;
    if (typeof calendar !== 'string' || calendar.trim() === '' || /^[a-z]+:\/\//i.test(calendar)) {
      throw refusal(document, [{ path, message: 'must be the path of one iCalendar file' }]);
    }
    const events = eventRulesAt(document, [...path.slice(0, -1), 'events'], rules);
    calendars.push({ path, file: calendar.trim(), events, window });
    return Object.assign({}, owner, { except: rest });
  };
  const stripped = spec && strip({ ...spec, windows: spec.windows.map(strip) });
  return {
    manifest: calendars.length === 0 ? document.value : Object.assign({}, document.value, { spec: stripped }),
    calendars,
  };
}

function eventRulesAt(document: SourceDocument, path: FieldPath, rules: unknown): EventRules {
  try {
    return validate(eventRulesSchema, rules ?? {});
  } catch (error) {
    if (!(error instanceof InvalidFields)) throw error;
    throw refusal(
      document,
      error.problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] })),
    );
  }
}

async function holidaysAt(
  document: SourceDocument,
  { path, file, events }: CalendarReference,
  zone: string,
  now: number,
): Promise<Holidays> {
  const { readHolidays } = await import('../../adapters/files/icalendar.ts');
  try {
    return await readHolidays(isAbsolute(file) ? file : join(dirname(document.file), file), zone, now, { events });
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    throw refusal(document, [{ path, message: error.message }]);
  }
}

function pastWindows({ spec: { windows, timeZone } }: Policy, now: number): Problem[] {
  return windows.flatMap(({ name, until, untilWoken }, index) => {
    const end = until === undefined ? Infinity : parseInstant(until, timeZone);
    // Such a window has to stay in the policy for as long as its sleep is to last.
    if (end > now || untilWoken) return [];
    const message = `window ${JSON.stringify(name)} ended on ${formatInstant(end, timeZone)}, and will not open again`;
    return [{ path: ['spec', 'windows', index, 'until'], message }];
  });
}
