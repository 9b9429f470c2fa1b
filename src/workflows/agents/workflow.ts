import { condition, continueAsNew, patched, setHandler, workflowInfo } from '@temporalio/workflow';
import { parseChange } from '../../domain/agents/change.ts';
import { toIds } from '../../domain/agents/ids.ts';
import type { ReconcileAgentInput } from '../../domain/agents/input.ts';
import { agentWorkflowId } from '../../domain/agents/names.ts';
import { nextPass, type PassCause } from '../../domain/agents/pace.ts';
import { plural } from '../../domain/text.ts';
import { AgentState, type Carried, type DesiredSet } from './state.ts';
import { Inbox } from './inbox.ts';
import { locally, persistently, promptly, watching } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { onStatus, shouldContinueAsNew } from '../support/messages.ts';
import { agentStatusQuery, revisionQuery } from './messages.ts';

/** Past these, a run no longer waits for a quiet moment to continue as new. Temporal allows it 2,000 updates. */
const LONGEST_HISTORY = { events: 3500, bytes: 16 * 2 ** 20 };

/** Keeps one pod running for each id of an agent's instances. Cancelling it leaves the pods as they are. */
export const reconcileAgent = workflow(async (input: ReconcileAgentInput, carried?: Carried): Promise<never> => {
  const inbox = new Inbox();
  const agent = await begin(input, carried).catch(async (error: unknown) => {
    await inbox.close(failureOf(error));
    throw error;
  });
  onStatus(agentStatusQuery, (question) => agent.status(question));
  setHandler(revisionQuery, () => agent.desired.revision, { description: 'For its own activities' });
  const id = agentWorkflowId(agent.carried.target.cluster.context, agent.carried.target);
  if (carried === undefined && workflowInfo().workflowId !== id) {
    agent.warn({ type: 'Conflict', message: `this workflow's id is not ${id}, so another may fight it for the agent` });
  }
  await inbox.open(agent);

  const isTimeToRenew = (): boolean => {
    const { historyLength, historySize } = workflowInfo();
    const isOverdue = historyLength > LONGEST_HISTORY.events || historySize > LONGEST_HISTORY.bytes;
    return isOverdue || (shouldContinueAsNew() && !agent.isInPass);
  };
  await unless(isTimeToRenew, async () => {
    let cause: PassCause = 'change';
    let last = agent.desired;
    for (;;) {
      // A caller who waits for each change in turn is not a burst.
      const isLone = cause === 'change' && inbox.isAwaited && agent.desired.revision <= last.revision + 1;
      if (!isLone) await rest(agent, cause);
      const { desired } = agent;
      last = desired;
      await reconcile(agent, desired);
      await unless(
        () => agent.desired !== desired,
        () => watch(agent, desired, agent.refusal?.fingerprint),
      );
      cause = agent.desired === desired ? 'drift' : 'change';
    }
  });
  await inbox.close();
  const { cluster, namespace, agent: name } = agent.carried.target;
  const next = { cluster: cluster.context, namespace, agent: name, instances: agent.desired.ids };
  return continueAsNew(next, agent.toCarry());
});

async function begin(input: ReconcileAgentInput, carried?: Carried): Promise<AgentState> {
  if (carried !== undefined) return new AgentState(carried.target, toIds(input.instances), carried);
  const target = await locally('Check the input').resolveAgent(input);
  const { cluster, namespace, agent: name } = target;
  const { instances, by, reason } = input;
  if (instances === undefined) {
    const place = { context: cluster.context, namespace, agent: name };
    return new AgentState(
      target,
      await promptly(cluster, 'Take over the set that the cluster has').readInstances(place),
    );
  }
  const agent = new AgentState(target, []);
  agent.accept(parseChange('set', { instances, by, reason }), { verify: false });
  return agent;
}

/** Lets a burst collapse. A new set does not wait for the back-off of repairs. */
async function rest(agent: AgentState, cause: PassCause): Promise<void> {
  const { desired } = agent;
  const { at, pace } = nextPass(agent.carried.pace, cause, Date.now());
  agent.carried.pace = pace;
  if (at <= Date.now()) return;
  const summary = cause === 'change' ? 'Let more changes arrive' : 'Back off before the next repair';
  await condition(() => cause === 'drift' && agent.desired !== desired, at - Date.now(), { summary });
}

/** A few quick attempts. If they fail, `status` says why, and they go on until they succeed or the set changes. */
async function reconcile(agent: AgentState, desired: DesiredSet): Promise<void> {
  const { cluster } = agent.carried.target;
  const summary = `Run ${plural(desired.ids.length, 'instance')}`;
  agent.isInPass = true;
  agent.show();
  try {
    agent.takePass(desired, await promptly(cluster, summary).reconcileInstances(agent.taskFor(desired)));
  } catch (error) {
    agent.failure = failureOf(error);
    agent.show();
  }
  agent.isInPass = false;
  const isOver = (): boolean => agent.failure === undefined || agent.desired !== desired;
  const retry = async (): Promise<void> =>
    agent.takePass(
      desired,
      await persistently(cluster, `${summary}, retrying`).reconcileInstances(agent.taskFor(desired)),
    );
  await Promise.all([unless(isOver, retry), unless(isOver, () => watch(agent, desired, 'all'))]);
  agent.carried.pace.lastPass = Date.now();
}

/** Keeps `status` current, and returns when there is work other than that to `ignore`. */
async function watch(agent: AgentState, desired: DesiredSet, ignore?: string): Promise<void> {
  const { watchInstances } = watching(agent.carried.target.cluster, 'Watch for drift');
  for (;;) {
    const known = { digest: agent.digestFor(desired), isBlind: agent.watchFailure !== undefined, ignore };
    const { passes } = agent;
    const watched = await watchInstances({ ...agent.taskFor(desired), ...known });
    // A pass that ended meanwhile knows better than a watch that began with what was known before it.
    if (agent.passes !== passes && patched('drop-overtaken-watch')) return;
    if ('blind' in watched) {
      agent.watchFailure = watched.blind;
      agent.show();
      continue;
    }
    agent.watchFailure = undefined;
    agent.takeReport(desired, watched);
    if (watched.hasDrifted) return;
  }
}
