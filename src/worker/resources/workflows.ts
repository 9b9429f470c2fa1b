// What the controller asks of Temporal beyond the client's own calls.
import { WorkflowUpdateStage } from '@temporalio/client';
import type { Kubetide } from '../../client/kubetide.ts';
import { toKubetideError } from '../../client/support/errors.ts';
import type { ChangeResult } from '../../domain/changes/change.ts';
import { toFailure, unlessNotFound } from '../../domain/errors.ts';
import type { ChangeRun } from '../../domain/resources/change.ts';
import { revertUpdate } from '../../workflows/changes/messages.ts';
import { policyStatusQuery, removeUpdate } from '../../workflows/policies/messages.ts';

/** Has a policy or a change put its sizes back. It does not wait for that, since a cluster may be away for long. */
export async function endWorkflow({ workflows }: Kubetide, id: string, reason: string): Promise<void> {
  const isPolicy = id.startsWith('policy/');
  try {
    if (isPolicy && (await workflows.query(id, policyStatusQuery)).state === 'removing') return;
    const update = isPolicy ? removeUpdate.name : revertUpdate.name;
    const handle = workflows.temporal.workflow.getHandle(id);
    await handle.startUpdate(update, { args: [{ reason }], waitForStage: WorkflowUpdateStage.ACCEPTED });
  } catch (error) {
    unlessNotFound(toKubetideError(error, id));
  }
}

export async function readChangeRun({ workflows, changes }: Kubetide, id: string): Promise<ChangeRun> {
  const status = await changes.status(id).catch(unlessNotFound);
  if (status !== undefined) return { state: 'running', status };

  const handle = workflows.temporal.workflow.getHandle<() => Promise<ChangeResult>>(id);
  const description = await handle.describe().catch((error: unknown) => unlessNotFound(toKubetideError(error, id)));
  switch (description?.status.name) {
    case 'COMPLETED':
      return { state: 'ended', result: await changes.ended(id) };
    case 'CANCELLED':
      return { state: 'ended', result: { targets: [], ended: { how: 'reverted', at: '' } } };
    case 'FAILED':
      return { state: 'failed', failure: toFailure(await changes.ended(id).catch((error: unknown) => error)) };
    default:
      return { state: 'lost' };
  }
}
