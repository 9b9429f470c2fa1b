import { allHandlersFinished, condition, continueAsNew, defineSignal } from '@temporalio/workflow';
import { setCurrentDetails, setHandler } from '@temporalio/workflow';
import type { FollowFabricInput } from '../domain/agents/input.ts';
import type { FabricNews, FabricStatus } from '../domain/agents/registry.ts';
import { KubetideError, type Failure } from '../domain/errors.ts';
import { markdownText, plural } from '../domain/text.ts';
import type { ClusterRef } from '../domain/where.ts';
import { locally, persistently } from './support/calls.ts';
import { failureOf, workflow } from './support/failures.ts';
import { unless } from './support/interrupt.ts';
import { onStatus, onUpdate, shouldContinueAsNew } from './support/messages.ts';

interface Carried {
  place: { cluster: ClusterRef; namespace: string };
  news: FabricNews;
}

/** Feeds the agents' workflows of one namespace from Perper's Fabric. Cancelling it leaves them running. */
export const followFabric = workflow(async (input: FollowFabricInput, carried?: Carried): Promise<never> => {
  let place = carried?.place;
  let news: FabricNews = carried?.news ?? { state: 'connecting', agents: [], refused: [] };
  let failure: Failure | undefined;
  const status = (): FabricStatus => ({
    cluster: place?.cluster.context ?? '',
    namespace: place?.namespace ?? '',
    ...news,
  });

  onStatus(status);
  onUpdate('applied', {
    description: 'Returns the status once the first snapshot has been passed on, or the first connection has failed',
    handle: async () => {
      await condition(() => news.state !== 'connecting' || failure !== undefined);
      if (failure !== undefined) throw new KubetideError(failure.type, failure.message);
      return status();
    },
  });
  const onNews = (latest: FabricNews | undefined): void => {
    if (!Array.isArray(latest?.agents) || !Array.isArray(latest.refused)) return;
    news = latest;
    setCurrentDetails(detailsOf(news));
  };
  setHandler(defineSignal<[FabricNews]>('fabricNews'), onNews, { description: "Sent by this workflow's own activity" });
  onNews(news);

  try {
    const { cluster, namespace } = (place ??= await locally('Check the input').resolveFabric(input));
    // Cancelling waits for the stream to close, so that two never feed an agent at once.
    const { streamFabric } = persistently(cluster, "Follow Fabric's executions", { startToCloseTimeout: '365d' });
    await unless(shouldContinueAsNew, () => streamFabric({ context: cluster.context, namespace }));
  } catch (error) {
    failure = failureOf(error);
    throw error;
  } finally {
    await condition(allHandlersFinished);
  }
  return continueAsNew(input, { place, news } satisfies Carried);
});

function detailsOf({ state, problem, agents, refused }: FabricNews): string {
  return [
    `Gives each agent the instances that Fabric lists: **${state}**, ${plural(agents.length, 'agent')} with instances`,
    '',
    '- Next: the next change in Fabric. Each agent has a workflow of its own, whose id starts with `agent/`.',
    ...(problem === undefined ? [] : [`- ${markdownText(String(problem))}`]),
    ...refused.map((refusal) => `- Left out: ${markdownText(String(refusal))}`),
  ].join('\n');
}
