// A pass's plan as a preview. It needs the planner, so workflows may not import it.
import type { PassPlan } from '../holds/pass.ts';
import { describeSizes, toSizes } from '../holds/results.ts';
import { podsOf } from '../holds/scalable.ts';
import { onceScaled } from '../inspect/projection.ts';
import { joinPreviews, type Preview, type SizeChange } from './preview.ts';

export function sizeChangesIn(cluster: string, { tasks, problems }: PassPlan): Preview {
  const targets = tasks.flatMap(({ group, subject, plan }): SizeChange[] => {
    if (plan === undefined || describeSizes(toSizes(plan.before)) === describeSizes(toSizes(plan.after))) return [];
    const { shape } = group.scaler ?? subject;
    const { namespace, kind, name } = subject;
    const lowers = group.workload !== undefined && podsOf(shape, plan.after) < podsOf(shape, plan.before);
    const [before, after] = [toSizes(plan.before), toSizes(onceScaled(shape, plan.after))];
    return [{ cluster, namespace, kind, name, before, after, lowers }];
  });
  const lowered = targets.filter(({ lowers }) => lowers).length;
  return joinPreviews([{ targets, total: targets.length, lowered, problems }]);
}
