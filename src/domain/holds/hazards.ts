// Changes that a kind's entry calls unsafe. Going back to the baseline is never one of them.
import type { Risk } from '../kinds/entry.ts';
import type { Hazard } from '../kinds/shape.ts';
import { asksForZero, isManualWake, type Hold } from './hold.ts';
import { boundsOf, isAsleep, type Scalable, type Values } from './scalable.ts';

type Hazardous = Pick<Scalable, 'shape' | 'values' | 'hazards'>;

/** The hazards of taking the object from its present size to `wanted`. */
export function hazardsOf(object: Hazardous, baseline: Values, wanted: Values, isPermanent: boolean): Hazard[] {
  const { shape, values: live, hazards = [] } = object;
  const size = boundsOf(shape, wanted);
  const differs = (from: Values): boolean => {
    const { min, max } = boundsOf(shape, from);
    return min !== size.min || max !== size.max;
  };
  const isZero = isAsleep(wanted) && wanted.asleep === undefined;
  const resize = !isZero && differs(live) && (isPermanent || differs(baseline));
  const changes = {
    sleep: isAsleep(wanted) && !isAsleep(live) && !isAsleep(baseline),
    resize,
    lower: resize && (!isPermanent || size.min < boundsOf(shape, live).min),
  };
  return hazards.filter(({ change, except }) => changes[change] && !except?.includes(size.min));
}

export function isAllowed({ risk }: Hazard, allow: readonly Risk[] = []): boolean {
  return risk !== undefined && allow.includes(risk);
}

export function describeHazard({ change, risk, reason }: Hazard): string {
  const what = change === 'sleep' ? 'it is not put to sleep' : 'its size is not changed';
  return `${what}: ${reason}${risk === undefined ? '' : ` (allow: [${risk}] overrules this)`}`;
}

/** The holds that are left once those that ask for an unsafe change are set aside, and why they were. */
export function safeHolds(
  object: Hazardous,
  baseline: Values,
  holds: Hold[],
  valuesUnder: (holds: Hold[]) => Values,
): { holds: Hold[]; unsafe?: string } {
  if (object.hazards === undefined) return { holds };
  const wanted = valuesUnder(holds);
  for (const hazard of hazardsOf(object, baseline, wanted, false)) {
    // A person who scales a sleeping object by hand has made the change already.
    const isCause = (hold: Hold): boolean =>
      hazard.change === 'sleep' ? asksForZero(hold) : !asksForZero(hold) && !hold.ask.awake && !isManualWake(hold);
    const refused = holds.filter((hold) => isCause(hold) && !isAllowed(hazard, hold.allow));
    if (refused.length === 0) continue;
    // A floor that is set aside still keeps the object awake.
    const rest = holds.filter((hold) => !refused.includes(hold) && (isAsleep(wanted) || !asksForZero(hold)));
    return { holds: safeHolds(object, baseline, rest, valuesUnder).holds, unsafe: describeHazard(hazard) };
  }
  return { holds };
}
