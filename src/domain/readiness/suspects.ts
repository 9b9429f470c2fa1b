// A quota counts a pod a moment before its workload does, and for as long as it terminates. So while pods come or go,
// a rise can seem not to fit that will. A running policy believes a shortfall only once it has lasted.
import { MINUTE, SECOND } from '../duration.ts';
import { clamp } from '../holds/hold.ts';
import { shortfallKey, type ReadinessState } from './state.ts';

type Shortfalls = ReadinessState['shortfalls'];

/** Since when each shortfall has been found at every check. */
export type Suspects = ReadonlyMap<string, number>;

/** A tenth of the time until the rise, within these bounds. */
const PROBATION = { min: 2 * SECOND, max: 2 * MINUTE };

export function confirm(
  found: Shortfalls,
  known: Shortfalls,
  earlier: Suspects,
  now: number,
): { shortfalls: Shortfalls; suspects: Suspects } {
  const believed = new Set(known.map(shortfallKey));
  const suspects = new Map(found.map(shortfallKey).map((key) => [key, earlier.get(key) ?? now]));
  const shortfalls = found.filter((one) => {
    const key = shortfallKey(one);
    return believed.has(key) || now - (suspects.get(key) ?? now) >= clamp((Date.parse(one.at) - now) / 10, PROBATION);
  });
  return { shortfalls, suspects };
}
