import { shortTime } from '../instant.ts';
import { changeSpecOf } from '../resources/change.ts';
import { describeResource } from '../resources/names.ts';
import type { ChangeResource } from '../resources/resource.ts';
import type { Notice } from './notice.ts';
import { listOf } from './problems.ts';

export function awaitsApproval(resource: ChangeResource, cluster: string, lapsesAt: string): Notice {
  const { name, namespace } = resource;
  const { targets = [], requestedBy, reason, ...spec } = changeSpecOf(resource);
  const asked = (['replicas', 'min', 'max', 'for', 'until', 'permanent', 'keep'] as const)
    .flatMap((key) => (spec[key] === undefined ? [] : `${key}: ${spec[key]}`))
    .join(', ');
  const objects = targets.map((target) => ({
    namespace,
    kind: target.kind,
    name: target.name,
    message: target.selector === undefined ? asked : `${asked}, for all with ${target.selector}`,
  }));
  return {
    type: 'awaits-approval',
    owner: describeResource(resource),
    cluster,
    summary: `a resize awaits a second person's approval until ${shortTime(lapsesAt)}`,
    by: requestedBy,
    reason,
    ...listOf(objects),
    command: `kubetide approve ${name} -n ${namespace}`,
  };
}
