import { allHandlersFinished, condition, continueAsNew, setHandler, workflowInfo } from '@temporalio/workflow';
import { KubetideError } from '../../domain/errors.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
import { finishingOnCancel } from '../support/cancellation.ts';
import { workflow } from '../support/failures.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { onStatus, onUpdate } from '../support/messages.ts';
import { PolicyRun, type CarriedPolicy } from './run.ts';
import { pauseUpdate, policyStatusQuery, removeUpdate, resumeUpdate, setPolicyUpdate } from './messages.ts';
import { revisitSignal } from '../holds/messages.ts';

/** Keeps a policy's targets at the size that its calendar asks for, until it is removed or cancelled. */
export const scalingPolicy = workflow(async (input: unknown, carried?: CarriedPolicy): Promise<PolicyStatus> => {
  const run = new PolicyRun();
  const refuseWhileRemoving = (): void => {
    if (run.isRemoving) throw new KubetideError('Conflict', 'the policy is being deleted');
  };

  // Nothing wakes the workflow at an edge itself, so its own clock may be behind. A query is not replayed.
  onStatus(policyStatusQuery, () => run.status(workflowInfo().unsafe.now()));
  onUpdate(setPolicyUpdate, {
    description: 'Replaces the policy: {policy, by?, reason?}',
    check: refuseWhileRemoving,
    handle: (message) => run.setPolicy(message),
  });
  onUpdate(pauseUpdate, {
    description: 'Places nothing new, and lets each hold run out',
    check: refuseWhileRemoving,
    handle: (message) => run.pause(message),
  });
  onUpdate(resumeUpdate, {
    description: 'Follows the calendar again',
    check: refuseWhileRemoving,
    handle: (message) => run.resume(message),
  });
  onUpdate(removeUpdate, { description: 'Puts the sizes back, and ends', handle: (message) => run.remove(message) });
  setHandler(revisitSignal, (message) => run.revisit(message), {
    description: 'From the sweeper: a hold is overdue there',
  });

  return finishingOnCancel(
    () => run.cancel(),
    async () => {
      try {
        await run.start(input, carried);
        while (!run.isRemoved) {
          await run.holdUntilNextChange(shouldContinueAsNew);
          if (shouldContinueAsNew() && !run.isRemoving)
            await run.handOver((next) => continueAsNew<typeof scalingPolicy>(null, next));
        }
        return run.status();
      } finally {
        await condition(allHandlersFinished);
      }
    },
  );
});
