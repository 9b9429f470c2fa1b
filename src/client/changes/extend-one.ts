// A hold has one end. So an object that needs another moves into a hold of its own, which is checked like any new one.
import { leadsTo, type ChangeStatus, type HeldObject } from '../../domain/changes/change.ts';
import type { ChangeRequest, Extension } from '../../domain/changes/input.ts';
import { parseDuration } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { resizeOf, type Hold } from '../../domain/holds/hold.ts';
import { oldestFirst } from '../../domain/holds/resolve.ts';
import { HPA_KIND, nameOf } from '../../domain/holds/scalable.ts';
import { foundIn } from '../../domain/inspect/explanation.ts';
import { toIso } from '../../domain/instant.ts';
import { inspect } from '../inspect/targets.ts';
import type { Workflows } from '../support/workflows.ts';

/** The request for a hold that asks of one object what `status`'s does now, but ends at another time. */
export async function successorOf(
  workflows: Workflows,
  status: ChangeStatus,
  object: HeldObject,
  extension: Extension,
): Promise<ChangeRequest> {
  const { holdId, type } = status;
  // The object as the hold named it, which may be the HPA of the one that the caller named, or its workload.
  const listed = status.targets.find((target) => leadsTo(target, object));
  const { cluster, namespace, kind, name } = listed ?? object;
  const where = { clientset: cluster, namespace, name };
  const holds = foundIn(await inspect(workflows, [{ ...where, kind }])).flatMap(({ ledgerHolds }) => ledgerHolds);
  const hold = holds.find((one) => one.id === holdId && (one.ask.awake ?? resizeOf(one)) !== undefined);
  if (hold === undefined) throw new KubetideError('NotFound', `${holdId} does not hold ${nameOf(object)}`);

  const { by, reason = hold.reason } = extension;
  const common = { ...where, until: endOf(hold, extension), by, reason };
  if (type === 'wake') return { type, input: { ...common, kind } };
  const newer = holds.find((other) => resizeOf(other) !== undefined && other !== hold && oldestFirst(hold, other) < 0);
  if (newer !== undefined)
    throw new KubetideError(
      'Conflict',
      `${nameOf(object)} has the newer resize ${newer.id}, which a hold of its own would override`,
    );
  const { min, max } = resizeOf(hold) ?? {};
  const isPinned = min !== undefined && min === max;
  if (isPinned && (type === 'scaleTarget' || kind !== HPA_KIND))
    return { type: 'scaleTarget', input: { ...common, kind, replicas: min } };
  const hpa = kind === HPA_KIND ? name : listed?.partner?.split('/')[1];
  return { type: 'resizeHpa', input: { ...common, name: hpa ?? name, min, max } };
}

function endOf(hold: Hold, { for: longer, until }: Extension): string {
  if (until !== undefined && longer === undefined) return until;
  if (longer !== undefined && until === undefined) return toIso(hold.until + parseDuration(longer));
  throw new KubetideError('InvalidInput', 'needs either for or until');
}
