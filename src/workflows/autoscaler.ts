import {
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  setCurrentDetails,
} from '@temporalio/workflow';
import type { LoopSetup } from '../activities/autoscaler/index.ts';
import { detailsOf } from '../domain/autoscaler/details.ts';
import { knownOf, noteNews, noteOutcome, statusOf } from '../domain/autoscaler/loop.ts';
import { keyOf } from '../domain/autoscaler/names.ts';
import type { LoopState, LoopStatus, ScaleOrder, ScaleOutcome } from '../domain/autoscaler/loop.ts';
import type { AutoscalerOptions } from '../domain/autoscaler/options.ts';
import { KubetideError } from '../domain/errors.ts';
import { markdownText, truncate } from '../domain/text.ts';
import type { ClusterRef, Where } from '../domain/where.ts';
import { locally, persistently, promptly, watching } from './support/calls.ts';
import { failureOf, workflow } from './support/failures.ts';
import { unless } from './support/interrupt.ts';
import { onStatus, onUpdate, shouldContinueAsNew } from './support/messages.ts';

export type AutoscalerInput = Where & AutoscalerOptions;

/** Runs every autoscaler of one cluster, until it is cancelled. */
export const autoscaler = workflow(async (input: AutoscalerInput = {}, carried?: LoopState): Promise<never> => {
  const state: LoopState = carried ?? { blocks: {}, rests: {}, recent: [] };
  const started = check(input);
  let setup: LoopSetup | undefined;
  let scaling = 0;
  /** Set when the running watch was told something that no longer holds. */
  let outdated = false;

  const status = (): LoopStatus => statusOf(state, setup?.cluster.context, setup?.options);
  onStatus(status);
  onUpdate('configure', {
    description: 'Replaces the options. One that is left out has its default.',
    check: (message) => {
      if (typeof message !== 'object' || message === null || Array.isArray(message)) {
        throw new KubetideError('InvalidInput', 'the options must be an object');
      }
    },
    handle: async (message) => {
      const { cluster } = await started;
      setup = await check(Object.assign({}, message, { clientset: cluster.context }));
      outdated = true;
      return status();
    },
  });
  setup = await started;
  const { cluster } = setup;

  const carryOut = async (order: ScaleOrder, interval: number): Promise<void> => {
    scaling++;
    const result = await CancellationScope.nonCancellable(() => scale(cluster, order));
    noteOutcome(state, order, result, interval, Date.now());
    setCurrentDetails(detailsOf(status()));
    outdated ||= result.outcome !== 'scaled';
    scaling--;
  };

  try {
    while (!shouldContinueAsNew()) {
      const { rules } = setup;
      outdated = false;
      setCurrentDetails(detailsOf(status()));
      const watch = { context: cluster.context, rules, known: knownOf(state) };
      const news = await unless(
        () => outdated,
        () => watching(cluster, 'Watch for a decision or a block').watchAutoscalers(watch),
      );
      if (news === undefined) continue;
      noteNews(state, news, Date.now());
      for (const order of news.orders) void carryOut(order, rules.interval);
    }
  } finally {
    // A scale that has begun is counted, even if the loop is being stopped.
    await CancellationScope.nonCancellable(() => condition(() => scaling === 0 && allHandlersFinished()));
  }
  return continueAsNew({ clientset: cluster.context, ...setup.options }, state);
});

function check(input: unknown): Promise<LoopSetup> {
  return locally('Check the options').checkAutoscalerInput(input);
}

async function scale(cluster: ClusterRef, order: ScaleOrder): Promise<ScaleOutcome> {
  const input = { context: cluster.context, order };
  const name = markdownText(truncate(keyOf(order), 70));
  let result: ScaleOutcome | undefined;
  try {
    const summary = `Scale ${name} from ${order.from} to ${order.to}: ${markdownText(truncate(order.reason, 90))}`;
    result = await promptly(cluster, summary).scaleAutoscalerTarget(input);
    if (result.outcome !== 'scaled') return result;
    const count = persistently(cluster, `Count the scale of ${name}, and start its delays`, {
      scheduleToCloseTimeout: '5m',
    });
    await count.recordAutoscalerScale(input);
    return result;
  } catch (error) {
    const cause = truncate(failureOf(error).message, 400);
    return result === undefined
      ? { outcome: 'failed', cause }
      : { outcome: 'uncounted', cause: `it was scaled, but its status was not saved: ${cause}` };
  }
}
