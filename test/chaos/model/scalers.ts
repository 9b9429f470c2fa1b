// The sizes of workloads that have, or had, an HPA or a ScaledObject. No scaler here has a metric, so a workload that
// the suite has not edited changes its size only because of a hold.
import type { Bounds } from '../fleet.ts';
import type { Version } from '../witness.ts';
import { type History, type Violation, within } from './history.ts';

/** A scaler that was deleted or retargeted. */
export interface Departure {
  /** The last versions of both before it left. */
  scaler: Version;
  workload: Version;
  /** The scaler's own bounds, if the workload had it from the start. */
  own?: Bounds;
  /** Otherwise the workload's baseline, and the resource version at which the scaler came. */
  visit?: { baseline: number; from: number };
}

/** The sizes that a workload may end at once its scaler has left. */
export function sizesAfter(departure: Departure, history: History): number[] {
  const { workload, own, visit } = departure;
  let sizes = visit === undefined ? afterOwnScaler(departure, own!, history) : afterVisitor(workload, visit, history);
  // The controller can go on acting for an HPA that is gone. That is someone's change.
  for (const { before, after } of history.changes(workload.key)) {
    const { replicas } = after.size;
    const isForeign = before.size.replicas !== replicas && before.label === after.label;
    if (after.resourceVersion <= workload.resourceVersion || !isForeign || !replicas) continue;
    sizes = after.label === undefined ? [replicas] : [...sizes, replicas];
  }
  return [...new Set(sizes)];
}

/** The old baseline, unless the holds ended during the visit, which left the size to the scaler. */
function afterVisitor(workload: Version, { baseline, from }: NonNullable<Departure['visit']>, history: History) {
  const versions = history.between(workload.key, from, workload.resourceVersion);
  const released = versions.findIndex(({ label, followsGap }) => label === undefined || followsGap);
  return [baseline, ...(released === -1 ? [] : versions.slice(released).flatMap(({ size }) => size.replicas || []))];
}

/** The live size, or a sleeper's size before sleep. One that a hold has forced goes back to its size before that. */
function afterOwnScaler({ scaler, workload }: Departure, own: Bounds, history: History) {
  const versions = [...history.between(workload.key, 0, workload.resourceVersion), workload];
  const unheld = versions.findLastIndex(({ label }) => label === undefined);
  const sinceHeld = versions.slice(Math.max(0, unheld)).flatMap(({ size }) => size.replicas || []);
  const live = awakeSizes(versions).at(-1)!;
  const earlier = [
    ...sinceHeld.map((size) => within(own, size)),
    ...forgottenSize(versions[unheld], scaler.key, own, history),
  ];

  const isForced = within(scaler.size, sinceHeld[0]!) === live && within(own, sinceHeld[0]!) !== live;
  if (isForced && workload.label !== undefined && !versions.slice(unheld + 1).some(({ followsGap }) => followsGap))
    return [within(own, sinceHeld[0]!), ...earlier.filter((size) => size !== within(own, live))];
  // A last write may still bring it within the bounds.
  return [live, within(scaler.size, live), within(own, live), ...earlier];
}

/** A scaler that raised the workload before that had a ledger has wiped out its size. Its own minimum stands in. */
function forgottenSize(unheld: Version | undefined, scalerKey: string, own: Bounds, history: History) {
  if (unheld === undefined) return [];
  const next = history.of(unheld.key).find(({ resourceVersion }) => resourceVersion > unheld.resourceVersion) ?? unheld;
  const held = history.between(scalerKey, unheld.resourceVersion, next.resourceVersion);
  return held.some(({ size }) => size.min! > own.min && size.min === unheld.size.replicas)
    ? [Math.max(1, own.min)]
    : [];
}

/** A write that a scaler began just before the sleep is nobody's change, and does not end it. */
function awakeSizes(versions: Version[]) {
  let asleepUnder: string | undefined;
  return versions.flatMap(({ size, label }) => {
    if (size.replicas === 0) asleepUnder = label;
    return size.replicas === 0 || (label !== undefined && label === asleepUnder) ? [] : size.replicas!;
  });
}

/** kubetide wakes a workload at its size before sleep, within bounds that its scaler had meanwhile. */
export function wakeSizes(name: string, scalerKey: string, history: History) {
  const wakes = history
    .changes(name)
    .filter(({ before, after }) => before.size.replicas === 0 && after.size.replicas && before.label !== after.label);
  const verdicts = wakes.flatMap(({ after }) => {
    const earlier = history.between(name, 0, after.resourceVersion - 1);
    const slept = earlier.findLastIndex(({ size }) => size.replicas !== 0);
    if (slept === -1 || [...earlier.slice(slept + 1), after].some(({ followsGap }) => followsGap)) return [];
    // Every size since it was first held was forced by a hold, so the one before that may come back too.
    const unheld = Math.max(
      0,
      earlier.findLastIndex(({ label, size }) => label === undefined && size.replicas),
    );
    const sizes = earlier.slice(unheld).flatMap(({ size }) => size.replicas || []);
    const bounds = history.between(scalerKey, earlier[slept]!.resourceVersion, after.resourceVersion);
    if (bounds.some(({ followsGap }, index) => index > 0 && followsGap)) return [];
    const allowed = new Set(sizes.flatMap((size) => bounds.map((one) => within(one.size, size))));
    const problem = `woke at ${after.size.replicas} in version ${after.resourceVersion}, not at ${[...allowed].join(' or ')}`;
    return { problem, isRight: allowed.has(after.size.replicas!) };
  });
  const wrong = verdicts.filter(({ isRight }) => !isRight).map(({ problem }): Violation => ({ name, problem }));
  return { checked: verdicts.length, wrong };
}
