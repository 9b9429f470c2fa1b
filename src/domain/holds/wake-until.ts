import { parseInstant } from '../calendar/zone.ts';
import { messageOf } from '../errors.ts';
import type { HoldRequest } from './hold.ts';
import { WAKE_ANNOTATION } from './ledger.ts';
import type { WakeAnnotation } from './scalable.ts';

export const WAKE_HOLD_ID = 'annotation:wake-until';

export interface WakeRules {
  maxWake: number;
  /** Of times that carry no offset. */
  timeZone: string;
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

/** The wake that the annotations of a workload and its namespace ask for now, if any. */
export function wakeHoldOf(
  annotations: ReadonlyArray<WakeAnnotation | undefined>,
  rules: WakeRules,
  now: number,
): HoldRequest[] {
  const ends = annotations.map((annotation) => {
    const reading = annotation && readWakeUntil(annotation, rules);
    return reading !== undefined && 'until' in reading ? reading.until : 0;
  });
  const until = Math.max(...ends);
  return until > now
    ? [{ id: WAKE_HOLD_ID, ask: { awake: true }, until, reason: `the annotation ${WAKE_ANNOTATION}` }]
    : [];
}
