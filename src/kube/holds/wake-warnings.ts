import type { Claim } from '../../domain/holds/claim.ts';
import { membersOf } from '../../domain/holds/group.ts';
import type { PassPlan } from '../../domain/holds/pass.ts';
import type { ObjectRef, Scalable } from '../../domain/holds/scalable.ts';
import type { Snapshot } from '../../domain/holds/select.ts';
import { readWakeUntil } from '../../domain/holds/wake-until.ts';
import type { Cluster } from '../client/cluster.ts';

/** Records a Warning event on each target or namespace whose `wake-until` annotation cannot be read. */
export function warnOfMalformedWakes(
  cluster: Cluster,
  claim: Claim,
  { namespaces }: Snapshot,
  { tasks }: PassPlan,
): void {
  if (claim.type !== 'policy') return;
  const check = (object: ObjectRef & Pick<Scalable, 'uid' | 'wakeUntil'>): void => {
    const reading = object.wakeUntil && readWakeUntil(object.wakeUntil, claim.policy);
    if (reading === undefined || !('problem' in reading)) return;
    cluster.events.record({
      object,
      type: 'Warning',
      reason: 'InvalidWakeUntil',
      message: reading.problem,
      key: reading.problem,
    });
  };
  const selected = tasks.filter((task) => task.selected);
  for (const { group } of selected) membersOf(group).forEach(check);
  for (const name of new Set(selected.map(({ subject }) => subject.namespace))) {
    const namespace = namespaces.get(name);
    if (namespace !== undefined) check({ ...namespace, apiVersion: 'v1', kind: 'Namespace', namespace: name });
  }
}
