// The annotation with which people who have only kubectl wake a namespace or a workload.
import { parseInstant } from '../calendar/zone.ts';
import { messageOf } from '../errors.ts';
import { shortHash } from '../hash.ts';
import type { PassMemory } from './claim.ts';
import type { HoldRequest } from './hold.ts';
import { WAKE_ANNOTATION } from './ledger.ts';
import type { WakeAnnotation } from './scalable.ts';

export const WAKE_HOLD_ID = 'annotation:wake-until';

/** So that the memory of a pass stays small. */
const MOST_REMEMBERED = 500;
const KEY_PREFIX = 'wake-until:';

export interface WakeRules {
  maxWake: number;
  /** Of times that carry no offset. */
  timeZone: string;
}

/** A namespace, or a member of a group. */
export interface Annotated {
  uid: string;
  wakeUntil?: WakeAnnotation;
}

/** When the wake ends, at most `maxWake` after it was asked for; or why the annotation is ignored. */
export function readWakeUntil(
  { text, setAt }: WakeAnnotation,
  rules: WakeRules,
): { until: number } | { problem: string } {
  try {
    return { until: Math.min(parseInstant(text.slice(0, 100), rules.timeZone), setAt + rules.maxWake) };
  } catch (error) {
    return { problem: `${WAKE_ANNOTATION} is ignored: ${messageOf(error)}` };
  }
}

/** The wake that the annotations of these objects ask for now, if any. */
export function wakeHoldOf(
  objects: readonly Annotated[],
  rules: WakeRules,
  since: PassMemory['waits'],
  now: number,
): HoldRequest[] {
  const until = Math.max(...objects.map((object) => endOf(object, rules, since)));
  return until > now
    ? [{ id: WAKE_HOLD_ID, ask: { awake: true }, until, reason: `the annotation ${WAKE_ANNOTATION}` }]
    : [];
}

/**
 * When each annotation that `maxWake` cuts short was set. The API server dates a manager's writes and not each field,
 * so without this any later `kubectl annotate` would start the wake again. With `isPartial`, none is forgotten.
 */
export function rememberWakes(
  objects: readonly Annotated[],
  rules: WakeRules,
  earlier: PassMemory['waits'],
  isPartial: boolean,
): PassMemory['waits'] {
  const known = new Map(isPartial ? Object.entries(earlier).filter(([key]) => key.startsWith(KEY_PREFIX)) : []);
  for (const object of objects) {
    const key = wakeKey(object);
    if (key === undefined || object.wakeUntil === undefined || known.size >= MOST_REMEMBERED) continue;
    const setAt = earlier[key] ?? object.wakeUntil.setAt;
    if (endOf(object, rules, earlier) === setAt + rules.maxWake) known.set(key, setAt);
  }
  return Object.fromEntries(known);
}

/** Stands for one value of the annotation on one object. */
export function wakeKey({ uid, wakeUntil }: Annotated): string | undefined {
  return wakeUntil && KEY_PREFIX + shortHash(uid, 7) + shortHash(wakeUntil.text, 7);
}

function endOf(object: Annotated, rules: WakeRules, since: PassMemory['waits']): number {
  if (object.wakeUntil === undefined) return 0;
  const setAt = since[wakeKey(object) ?? ''] ?? object.wakeUntil.setAt;
  const wake = readWakeUntil({ ...object.wakeUntil, setAt }, rules);
  return 'until' in wake ? wake.until : 0;
}
