import {
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  patched,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { parseChange } from '../../domain/agents/change.ts';
import { toIds } from '../../domain/agents/ids.ts';
import type { ReconcileAgentInput } from '../../domain/agents/input.ts';
import { agentWorkflowId } from '../../domain/agents/names.ts';
import { nextPass, type PassCause } from '../../domain/agents/pace.ts';
import { plural } from '../../domain/text.ts';
import type { DesiredSet } from '../../domain/agents/instance-set.ts';
import { AgentState, type Carried } from './state.ts';
import { Inbox } from './inbox.ts';
import { locally, persistently, promptly } from '../support/calls.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { failureOf, workflow } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { onStatus } from '../support/messages.ts';
import { agentStatusQuery, revisionQuery } from './messages.ts';
import { KubetideError } from '../../domain/errors.ts';
import { keepsRecord, record, type Caller } from './record.ts';
import { watch } from '../watch/watch.ts';

const NOTHING = { ids: [], settings: [] };

/** Keeps one pod running for each id of an agent's instances. Cancelling it leaves the pods as they are. */
export const reconcileAgent = workflow(async (input: ReconcileAgentInput, carried?: Carried): Promise<never> => {
  const inbox = new Inbox();
  const agent = await begin(input, inbox, carried).catch(async (error: unknown) => {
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

  try {
    await unless(
      () => shouldContinueAsNew(agent.isInPass),
      () => keepReconciling(agent, inbox),
    );
  } catch (error) {
    if (isCancellation(error) && keepsRecord()) await recordStop(agent);
    throw error;
  }
  await inbox.close();
  const { context: cluster, ...name } = agent.place;
  return continueAsNew({ cluster, ...name, instances: agent.desired.ids }, agent.toCarry());
});

async function begin(input: ReconcileAgentInput, inbox: Inbox, carried?: Carried): Promise<AgentState> {
  if (carried !== undefined) return new AgentState(toIds(input.instances), carried);
  const target = await locally('Check the input').resolveAgent(input);
  const { instances, by, reason } = input;
  if (instances !== undefined) {
    const agent = AgentState.takeOver(target, NOTHING);
    agent.set.startWith(parseChange('set', { instances, by, reason }), target.cap, Date.now());
    return agent;
  }

  const { cluster, namespace, agent } = target;
  const place = { context: cluster.context, namespace, agent };
  const { readInstances, readStoredSet } = promptly(cluster, 'Take over the set that the cluster has');
  const stored = keepsRecord() ? await readStoredSet(place) : { ...NOTHING, ids: await readInstances(place) };
  if (stored == null && inbox.onlyRemoves) {
    throw new KubetideError('NotFound', `there is no agent ${agent} in namespace ${namespace}, so nothing was removed`);
  }
  return AgentState.takeOver(target, stored ?? NOTHING);
}

async function keepReconciling(agent: AgentState, inbox: Inbox): Promise<never> {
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
      () => watchForDrift(agent, desired, agent.refusal?.fingerprint),
    );
    cause = agent.desired === desired ? 'drift' : 'change';
  }
}

/** If the cluster cannot be reached, a worker records the stop later, when it finds the workflow cancelled. */
async function recordStop(agent: AgentState): Promise<void> {
  await CancellationScope.nonCancellable(() => record(agent, promptly, { isStopped: true })).catch(failureOf);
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
  const summary = `Run ${plural(desired.ids.length, 'instance')}`;
  agent.isInPass = true;
  agent.show();
  try {
    await pass(agent, desired, promptly, summary);
  } catch (error) {
    agent.failure = failureOf(error);
    agent.show();
  }
  agent.isInPass = false;
  const isOver = (): boolean => agent.failure === undefined || agent.desired !== desired;
  const retry = (): Promise<void> => pass(agent, desired, persistently, `${summary}, retrying`);
  await Promise.all([unless(isOver, retry), unless(isOver, () => watchForDrift(agent, desired, 'all'))]);
  agent.carried.pace.lastPass = Date.now();
}

/** The set goes on record before any pod is made or deleted for it. */
async function pass(agent: AgentState, desired: DesiredSet, call: Caller, summary: string): Promise<void> {
  if (keepsRecord()) await record(agent, call);
  // Without the settings that were inherited since it was asked for, the pass would replace the pods that have them.
  if (desired.revision < agent.set.inheritedAt) return;
  agent.takePass(desired, await call(agent.carried.target.cluster, summary).reconcileInstances(agent.taskFor(desired)));
}

/** Keeps `status` current, and returns when there is work other than that to `ignore`. */
async function watchForDrift(agent: AgentState, desired: DesiredSet, ignore?: string): Promise<void> {
  const { cluster } = agent.carried.target;
  for (;;) {
    if (ignore !== 'all' && agent.carried.record === undefined && keepsRecord()) return;
    const known = {
      recordDigest: agent.recordDigest,
      digest: agent.digestFor(desired),
      isBlind: agent.watchFailure !== undefined,
      ignore,
    };
    const { passes } = agent;
    const watched = await watch(cluster, 'Watch for drift', 'watchInstances', { ...agent.taskFor(desired), ...known });
    // A pass that ended meanwhile knows better than a watch that began with what was known before it.
    if (agent.passes !== passes && patched('drop-overtaken-watch')) return;
    if ('blind' in watched) {
      agent.watchFailure = watched.blind;
      agent.show();
      continue;
    }
    agent.watchFailure = undefined;
    agent.takeReport(desired, watched);
    if (watched.isUnrecorded) agent.recordedIds = undefined;
    if (watched.hasDrifted) return;
  }
}
