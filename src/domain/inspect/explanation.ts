import { KubetideError } from '../errors.ts';
import type { Lead } from '../readiness/leads.ts';
import type { HpaSchedule } from '../schedules/listing.ts';
import { nextSizeChange, type Calendars, type Forecast } from './forecast.ts';
import { withoutInternals, type FleetInspection, type ShownTarget, type TargetInfo } from './inspection.ts';

export interface Explanation extends ShownTarget {
  /** Null if nothing is due to change it. */
  next: Forecast | null;
  /** How early its namespace starts for the windows with `lead: auto`. */
  leads?: Array<Lead & { policy: string }>;
  /** The scaling schedules that its HPA follows. */
  schedules?: HpaSchedule[];
}

/** The object in each cluster that has it. If none has, the first problem is thrown. */
export function foundIn({ clusters, problems }: Pick<FleetInspection, 'clusters' | 'problems'>): TargetInfo[] {
  const found = clusters.flatMap(({ targets }) => targets);
  if (found.length > 0) return found;
  const { type = 'NotFound', message = 'not found' } =
    [...problems, ...clusters.flatMap((cluster) => cluster.problems)][0] ?? {};
  throw new KubetideError(type, message.replace(/^spec\.targets\[0\]: /, ''));
}

export function explanationOf(target: TargetInfo, policies: Calendars, now: number): Explanation {
  const { live, notes } = target;
  const leads = policies.flatMap(({ id, leads = [] }) => leads.map((lead) => ({ ...lead, policy: id })));
  if (live !== undefined)
    return {
      ...withoutInternals(target),
      ...(leads.length > 0 && { leads }),
      next: nextSizeChange(live, policies, now),
    };
  return {
    ...withoutInternals(target),
    next: null,
    notes: [...notes, 'the worker is too old to say what changes next'],
  };
}
