import { KubetideError } from '../../domain/errors.ts';
import { HPA_KIND } from '../../domain/holds/scalable.ts';
import type { Explanation } from '../../domain/inspect/explanation.ts';
import { schedulesOfHpa } from '../../domain/schedules/listing.ts';
import type { Workflows } from '../support/workflows.ts';
import { Schedules } from './index.ts';

/** Adds the schedules behind the target's HPA. Most clusters have none, and most workers may not read them. */
export async function withSchedules(workflows: Workflows, target: Explanation): Promise<Explanation> {
  const { cluster, namespace, kind, name, partner = '' } = target;
  const hpa = [`${kind}/${name}`, partner].find((one) => one.startsWith(`${HPA_KIND}/`))?.split('/')[1];
  if (hpa === undefined) return target;
  try {
    const listing = await new Schedules(workflows).list({ clientset: cluster, namespace });
    const schedules = schedulesOfHpa(listing, `${namespace}/${hpa}`);
    return schedules.length === 0 ? target : { ...target, schedules };
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    if (error.type === 'NotFound' || error.type === 'Forbidden') return target;
    return { ...target, notes: [...target.notes, `The scaling schedules could not be read: ${error.message}`] };
  }
}
