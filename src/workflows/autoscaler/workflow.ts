import { continueAsNew } from '@temporalio/workflow';
import type { Attribution } from '../../domain/attribution.ts';
import type { AutoscalerOptions } from '../../domain/autoscaler/options.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Where } from '../../domain/where.ts';
import { Loop, type Carried } from './loop.ts';
import { locally } from '../support/calls.ts';
import { stopIfCancelled } from '../support/cancellation.ts';
import { workflow } from '../support/failures.ts';
import { onStatus, onUpdate } from '../support/messages.ts';
import { configureUpdate, loopStatusQuery } from './messages.ts';

export type AutoscalerInput = Where & AutoscalerOptions & Attribution;

/** Runs every autoscaler of one cluster, until it is cancelled. */
export const autoscaler = workflow(async (input: AutoscalerInput = {}, carried?: Carried): Promise<never> => {
  const started = begin(input, carried);

  onUpdate(configureUpdate, {
    description: 'Replaces the options. One that is left out has its default.',
    check: (message) => {
      if (typeof message !== 'object' || message === null || Array.isArray(message)) {
        throw new KubetideError('InvalidInput', 'the options must be an object');
      }
    },
    handle: async (message) => {
      const running = await started;
      const next = Object.assign({}, message, { clientset: running.status().cluster });
      running.configure(await locally('Check the options').checkAutoscalerInput(next));
      return running.status();
    },
  });
  const loop = await started;
  onStatus(loopStatusQuery, () => loop.status());

  try {
    while (!(await loop.isReadyToRenew())) await loop.watch();
  } finally {
    await loop.finish();
  }
  await stopIfCancelled();
  const { cluster, options } = loop.status();
  return continueAsNew<typeof autoscaler>({ clientset: cluster, ...options }, loop.carried());
});

/** A continued run is not checked again: a worker that lacks the context just then would end it for good. */
async function begin(input: AutoscalerInput, carried?: Carried): Promise<Loop> {
  if (carried !== undefined) return new Loop(carried.setup, carried.state);
  return new Loop(await locally('Check the input').checkAutoscalerInput(input));
}
