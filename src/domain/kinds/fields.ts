// Reads the fields of an entry from an object, and says how the object spells a new value.
import { MAX_INT32 } from '../replicas.ts';
import { sleepFieldsOf, type CountField, type EntryFields, type Scalar, type SleepField } from './entry.ts';
import { dig, holdsText, keyFor, parsePath, type PathStep } from './path.ts';
import { PLAIN, type Field, type Shape, type Values } from './shape.ts';

/** Where one field of the size is, in any object of its kind. */
export interface Place {
  field: Field;
  pointer: string;
  steps: readonly PathStep[];
  /** What a count stands at while it is unset. */
  default?: number;
  /** Set for a field that is 1 while it has this value, or with no value while it is unset. */
  switch?: Partial<Omit<SleepField, 'path'>>;
}

/** The fields of an entry, ready for use. */
export interface SizeFields {
  entry: EntryFields;
  shape: Shape;
  /** For each field, its alternatives. There are none at all where only `/scale` can read and set the size. */
  places: ReadonlyArray<readonly [Place, ...Place[]]>;
}

/** Where one field is in one object. */
export interface Slot {
  place: Place;
  /** The keys and positions that lead to it. Undefined if a list entry on the way is missing. */
  path?: readonly string[];
  /** How many steps of the path exist. */
  depth: number;
  found?: unknown;
  /** The first step from which the path leads to nothing but this field. */
  soleFrom: number;
}

/** What a field was before kubetide wrote to it: its value, or the first step of its path that did not exist. */
export interface OwnValue {
  value?: Scalar;
  absentFrom?: number;
}

export const ONLY_SCALE: SizeFields = { entry: {}, shape: PLAIN, places: [] };

export function sizeFieldsOf({ role, size, bounds, sleep }: EntryFields): SizeFields {
  const count = (field: Field, given?: CountField): Place[] =>
    given === undefined ? [] : [{ ...placeAt(field, given.path), default: given.default }];
  const sleeps = sleepFieldsOf({ sleep }).map(({ path, ...values }): Place => {
    // The ledger has these two as the object does, and needs no record of their values.
    if (role === 'scaler' || role === 'schedule') return placeAt(role === 'scaler' ? 'paused' : 'suspend', path);
    return { ...placeAt('asleep', path), switch: values };
  });
  const cleared = size?.unsetAtZero === undefined ? [] : [{ ...placeAt('cleared', size.unsetAtZero), switch: {} }];
  const places = [count('replicas', size), count('min', bounds?.min), count('max', bounds?.max), sleeps, cleared]
    .map(([first, ...others]) => first && ([first, ...others] as const))
    .filter((alternatives) => alternatives !== undefined);

  const firsts = places.map(([first]) => first);
  const defaults = firsts.flatMap((place) =>
    (place.default ?? 1) === 1 ? [] : [[place.field, place.default] as const],
  );
  const shape: Shape = {
    ...(role !== undefined && role !== 'workload' && { role }),
    paths: Object.fromEntries(firsts.map(({ field, pointer }) => [field, pointer])),
    ...(defaults.length > 0 && { defaults: Object.fromEntries(defaults) }),
    ...(bounds?.least !== undefined && { least: bounds.least }),
  };
  const written = size && { path: size.path, default: size.default, unsetAtZero: size.unsetAtZero };
  return { entry: { role: shape.role, size: written, bounds, sleep }, shape, places };
}

function placeAt(field: Field, pointer: string): Place {
  return { field, pointer, steps: parsePath(pointer) };
}

export interface ReadFields {
  values: Values;
  slots: Slot[];
  /** For each field that cannot be written because the object lacks it: which path that is. */
  lacks?: Partial<Record<Field, string>>;
  defect?: string;
}

/** `wroteZero` says whether the replicas that kubetide last wrote were 0. */
export function readFields({ places }: SizeFields, object: unknown, wroteZero: () => boolean): ReadFields {
  const read: Omit<ReadFields, 'slots'> = { values: {} };
  const slots = places.map((alternatives) => {
    const [first] = alternatives;
    const hasChoice = alternatives.length > 1;
    const chosen = hasChoice ? alternatives.find(({ steps }) => dig(object, ...steps) !== undefined) : first;
    const slot = slotOf(chosen ?? first, object);
    const { field, steps } = slot.place;
    const value = valueOf(slot, wroteZero);
    if (Number.isNaN(value)) read.defect = `${pathText(steps)} is not ${slot.place.switch ? 'one value' : 'a count'}`;
    else if (value !== undefined) read.values[field] = value;
    if (chosen === undefined || slot.path === undefined || (value === undefined && isRequired(slot.place)))
      read.lacks = { ...read.lacks, [field]: alternatives.map(({ pointer }) => pointer).join(' or ') };
    return slot;
  });
  return { ...read, slots };
}

function isRequired(place: Place): boolean {
  return place.default === undefined && ['replicas', 'min', 'max'].includes(place.field);
}

function pathText(steps: readonly PathStep[]): string {
  return steps.map((step) => (typeof step === 'string' ? step : step.name)).join('.');
}

function slotOf(place: Place, object: unknown): Slot {
  const { steps } = place;
  const keys: string[] = [];
  let [found, depth, soleFrom]: [unknown, number, number] = [object, 0, 0];
  for (const [index, step] of steps.entries()) {
    const key = keyFor(found, step);
    if (key === undefined) return { place, depth, soleFrom };
    keys.push(key);
    if (index > 0 && found instanceof Object && hasSeveralKeys(found)) soleFrom = index;
    found = dig(found, key);
    if (found !== undefined) depth++;
  }
  // Many objects are cached, so they share the path where they can.
  return { place, path: steps.every((step) => typeof step === 'string') ? steps : keys, depth, found, soleFrom };
}

function hasSeveralKeys(value: object): boolean {
  return Array.isArray(value) || Object.keys(value).length > 1;
}

/** NaN for a value that the field cannot have. */
function valueOf({ place, path, found }: Slot, wroteZero: () => boolean): number | undefined {
  if (place.switch !== undefined) return found instanceof Object ? NaN : Number(found === place.switch.value);
  if (found === undefined) return path !== undefined && isZeroIfUnset(place, wroteZero) ? 0 : undefined;
  const value = Number(found);
  return Number.isInteger(value) && value >= 0 && value <= MAX_INT32 && spelt(place, value) === found ? value : NaN;
}

/** An operator that updates its object may drop a zero, which must not look like a new size. */
function isZeroIfUnset(place: Place, wroteZero: () => boolean): boolean {
  return place.field === 'replicas' && (place.default === 0 || (place.default === undefined && wroteZero()));
}

function spelt({ field, steps }: Place, value: number): Scalar {
  return field === 'suspend' ? value === 1 : holdsText(steps) ? String(value) : value;
}

/** What to write for a value of the engine's. Undefined removes the field. */
export function toJson(place: Place, value: number | undefined, own: OwnValue = {}): Scalar | undefined {
  if (value === undefined) return undefined;
  const wasUnset = own.absentFrom !== undefined;
  if (place.switch === undefined)
    return value === 0 && wasUnset && isZeroIfUnset(place, () => true) ? undefined : spelt(place, value);
  const { value: asleep, awake = typeof asleep === 'boolean' ? !asleep : undefined } = place.switch;
  return value === 1 ? asleep : wasUnset ? undefined : (own.value ?? awake);
}

/** What each field goes back to, by its path. A switch goes back to what it was when it was last seen awake. */
export function ownValues(slots: readonly Slot[], earlier: Record<string, OwnValue> = {}): Record<string, OwnValue> {
  const own: Record<string, OwnValue> = {};
  for (const { place, found, depth } of slots) {
    const isOwn = place.switch === undefined ? found === undefined : found !== place.switch.value;
    const seen = isScalar(found) ? { value: found } : { absentFrom: depth };
    const known = isOwn ? seen : earlier[place.pointer];
    if (known !== undefined) own[place.pointer] = known;
  }
  return own;
}

function isScalar(value: unknown): value is Scalar {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}
