// What one instance may have of its own. It is checked by plain code, since a workflow cannot load zod.
import { KubetideError } from '../errors.ts';
import { isLabelKey, isLabelValue } from '../labels.ts';
import { jsonBytes } from '../payload.ts';
import { truncate } from '../text.ts';

export interface InstanceSettings {
  /** Variables for every container. A value arrives as it is written. */
  env?: Record<string, string>;
  labels?: Record<string, string>;
}

/** Sorted by id. It is a list because any text can be an id, even one that an object cannot have as a key. */
export type SettingsById = ReadonlyArray<readonly [id: string, settings: InstanceSettings]>;

const MAX_BYTES_EACH = 4 * 1024;
/** With the largest set, this still fits in one ConfigMap. */
const MAX_BYTES_IN_ALL = 256 * 1024;

const VARIABLE_NAME = /^[A-Za-z_][-\w.]*$/;
const RESERVED_VARIABLE = /^X_PERPER_/;
const RESERVED_LABEL = /^([^/]*\.)?(perper\.obecto\.com|kubetide\.dev|kudo\.dev)\//;

/** Checks settings from outside, and sorts their keys, so that equal settings are equal as JSON. */
export function toSettings(value: unknown): InstanceSettings {
  const { env, labels, ...others } = Object.fromEntries(entriesOf('settings', value));
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw invalid(`settings.${truncate(unknown, 60)}`, 'unknown key. An instance can have only env and labels');
  }
  const settings = {
    ...(env != null && { env: textMap('settings.env', env, variableFault) }),
    ...(labels != null && { labels: textMap('settings.labels', labels, labelFault) }),
  };
  if (jsonBytes(settings) <= MAX_BYTES_EACH) return settings;
  throw new KubetideError('LimitExceeded', `settings: they take more than ${MAX_BYTES_EACH / 1024} KiB as JSON`);
}

/** The settings of the ids in `ids`, where `changed` replaces `current`. Throws if they are too large together. */
export function mergeSettings(ids: readonly string[], current: SettingsById, changed: SettingsById): SettingsById {
  const byId = new Map([...current, ...changed]);
  if (byId.size === 0) return current;
  const merged = ids.flatMap((id) => {
    const settings = byId.get(id);
    return settings === undefined ? [] : [[id, settings] as const];
  });
  if (changed.length === 0 || jsonBytes(merged) <= MAX_BYTES_IN_ALL) return merged;
  const message = `settings: those of all instances would take more than ${MAX_BYTES_IN_ALL / 1024} KiB as JSON`;
  throw new KubetideError('LimitExceeded', message);
}

/** As a pod's annotation has them. Undefined if they set nothing. */
export function settingsText(settings: InstanceSettings | undefined): string | undefined {
  return Object.keys({ ...settings?.env, ...settings?.labels }).length === 0 ? undefined : JSON.stringify(settings);
}

function variableFault(name: string, value: string): string | undefined {
  if (!VARIABLE_NAME.test(name)) return 'is not the name of a variable';
  if (RESERVED_VARIABLE.test(name)) return 'is set by kubetide';
  return value.includes('\0') || /\p{Surrogate}/u.test(value)
    ? 'must not hold a NUL or half of a surrogate pair'
    : undefined;
}

function labelFault(key: string, value: string): string | undefined {
  if (!isLabelKey(key)) return 'is not a label key';
  if (RESERVED_LABEL.test(key)) return 'has a prefix that belongs to kubetide, Perper or KUDO';
  return isLabelValue(value) ? undefined : 'must be a label value: at most 63 letters, digits, "-", "_" and "."';
}

function textMap(field: string, value: unknown, faultOf: typeof labelFault): Record<string, string> {
  const entries = entriesOf(field, value).map(([key, text]) => {
    const fault = typeof text === 'string' ? faultOf(key, text) : 'must be text';
    if (fault !== undefined) throw invalid(`${field}.${truncate(key, 80)}`, fault);
    return [key, String(text)] as const;
  });
  return Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

function entriesOf(field: string, value: unknown): Array<[string, unknown]> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw invalid(field, 'must be a mapping');
  return Object.entries(value);
}

function invalid(field: string, fault: string): KubetideError {
  return new KubetideError('InvalidInput', `${field}: ${fault}`);
}
