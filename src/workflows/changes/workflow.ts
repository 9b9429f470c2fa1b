import { allHandlersFinished, condition, continueAsNew } from '@temporalio/workflow';
import type { ChangeResult, ChangeType } from '../../domain/changes/change.ts';
import type { ResizeHpaInput, ScaleTargetInput, WakeInput } from '../../domain/changes/input.ts';
import { finishingOnCancel } from '../support/cancellation.ts';
import { ChangeRun, type CarriedChange } from './run.ts';
import { workflow } from '../support/failures.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { onStatus, onUpdate } from '../support/messages.ts';
import { appliedUpdate, changeStatusQuery, extendUpdate, keepUpdate, revertUpdate } from './messages.ts';

type ChangeWorkflow<Input> = (input: Input) => Promise<ChangeResult>;
type Continued = (input: unknown, carried?: CarriedChange) => Promise<ChangeResult>;

/** Changes an HPA's bounds, for good or for a while. */
export const resizeHpa: ChangeWorkflow<ResizeHpaInput> = changeWorkflow('resizeHpa');

/** Changes a workload's replicas, for good or for a while. */
export const scaleTarget: ChangeWorkflow<ScaleTargetInput> = changeWorkflow('scaleTarget');

/** Lifts every policy's ceilings for a while. */
export const wake: ChangeWorkflow<WakeInput> = changeWorkflow('wake');

function changeWorkflow(type: ChangeType): Continued {
  return workflow((input, carried) => runChange(type, input, carried));
}

async function runChange(type: ChangeType, input: unknown, carried?: CarriedChange): Promise<ChangeResult> {
  const run = new ChangeRun();
  onStatus(changeStatusQuery, () => run.status());
  onUpdate(appliedUpdate, { description: 'Returns once the first pass is done', handle: () => run.applied() });
  onUpdate(extendUpdate, {
    description: 'Moves the end: {for | until, by?, reason?}',
    handle: (message) => run.extend(message),
  });
  onUpdate(revertUpdate, { description: 'Puts the sizes back now', handle: (message) => run.end('reverted', message) });
  if (type !== 'wake')
    onUpdate(keepUpdate, { description: 'Makes the size permanent', handle: (message) => run.end('kept', message) });

  const holdToTheEnd = async (): Promise<void> => {
    while (!(await run.hold(shouldContinueAsNew))) await run.handOver((next) => continueAsNew<Continued>(null, next));
  };
  return finishingOnCancel(
    () => run.cancel(),
    async () => {
      await Promise.all([carried === undefined ? run.apply(type, input) : run.resume(carried), holdToTheEnd()]);
      return run.finish().finally(() => condition(allHandlersFinished));
    },
  );
}
