import pLimit from 'p-limit';
import type { AgentPod, AgentObjects, KudoInstance, PodTemplate } from '../../domain/agents/objects.ts';
import { isFinalRefusal, unreadableParameters } from '../../domain/agents/kudo.ts';
import { afterReplacing, afterWriting } from '../../domain/agents/memory.ts';
import { withoutPodsOf, type ParameterWrite, type AgentPlan, type PlanInput } from '../../domain/agents/plan.ts';
import { podFor } from '../../domain/agents/pod.ts';
import { KubetideError, type Failure } from '../../domain/errors.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { ApiError } from '../client/errors.ts';
import { PODS } from '../client/resource.ts';
import { AGENT_PODS, KUDO_INSTANCES, POD_TEMPLATES } from './views.ts';

interface WriteResults {
  /** The objects and the memory as the writes have left them. */
  input: PlanInput;
  /** One that is not `retryable` stays the answer until the Instance or the template changes. */
  failures: KubetideError[];
  warnings: Failure[];
}

const AT_ONCE = 48;
/** A full quota refuses every pod, and need not be asked about each. */
const MOST_FAILURES = 10;

/** Carries out a plan as far as it can: a write that fails stops only what depends on it. */
export async function execute(cluster: Cluster, before: PlanInput, plan: AgentPlan, call: Call): Promise<WriteResults> {
  const { namespace, agent, objects } = before;
  const failures: KubetideError[] = [];
  const warnings: Failure[] = [];
  const warn = (owner: KudoInstance | PodTemplate, reason: string, message: string): void => {
    const { kind, name, uid } = owner;
    const { apiVersion } = (kind === 'Instance' ? KUDO_INSTANCES : POD_TEMPLATES).resource;
    const object = { apiVersion, kind, namespace, name, uid };
    cluster.events.record({ object, type: 'Warning', reason, message, key: message });
  };
  const each = async <Item, Result>(
    items: readonly Item[],
    write: (item: Item) => Promise<Result>,
  ): Promise<Result[]> => {
    const results: Result[] = [];
    const stopAt = failures.length + MOST_FAILURES;
    await pLimit(AT_ONCE).map(items, async (item) => {
      try {
        if (failures.length < stopAt) results.push(await write(item));
      } catch (error) {
        if (!(error instanceof KubetideError)) throw error;
        failures.push(withRetryRule(error));
      }
    });
    return results;
  };

  let { memory } = plan;
  const written = await each(plan.writes, async (write) => {
    const instance = await writeParameters(cluster, namespace, write, call).catch((error: unknown) => {
      if (error instanceof KubetideError && !withRetryRule(error).retryable)
        warn(write.instance, 'Refused', error.message);
      throw error;
    });
    memory = afterWriting(memory, write.instance, write.isRerun);
    for (const parameter of unreadableParameters(write.instance.parameters)) {
      const message = `parameter ${parameter} of Instance ${instance.name} was not a list, and has been written anew`;
      warnings.push({ type: 'InvalidInput', message });
      warn(instance, 'UnreadableParameter', message);
    }
    return instance;
  });
  const newVersionOf = (old: KudoInstance): KudoInstance | undefined => written.find(({ uid }) => uid === old.uid);
  const unwritten = plan.writes.map(({ instance }) => instance).filter((instance) => !newVersionOf(instance));

  const deleted = new Set(
    await each(withoutPodsOf([...plan.deletions, ...plan.replacements], unwritten), async (pod) => {
      await cluster.api.delete({ resource: PODS, namespace, name: pod.name }, pod.uid, call);
      return pod;
    }),
  );
  const replaced = plan.replacements.filter((pod) => deleted.has(pod));

  const created = await each(plan.creations, async ({ template, instance }) => {
    const reply = await cluster.api.create({ resource: PODS, namespace }, podFor(template, agent, instance), call);
    return AGENT_PODS.project(reply).value ?? [];
  });

  const after: AgentObjects = {
    instances: objects.instances.map((instance) => newVersionOf(instance) ?? instance),
    templates: objects.templates,
    pods: [...objects.pods.map((pod) => (deleted.has(pod) ? terminating(pod) : pod)), ...created.flat()],
  };
  return { input: { ...before, objects: after, memory: afterReplacing(memory, replaced) }, failures, warnings };
}

/** A merge patch of the parameters alone, so that KUDO's own fields are neither dropped nor in conflict. */
async function writeParameters(
  { api }: Cluster,
  namespace: string,
  { instance, parameters }: ParameterWrite,
  call: Call,
): Promise<KudoInstance> {
  const { name, uid } = instance;
  const address = { resource: KUDO_INSTANCES.resource, namespace, name };
  const reply = await api.patch(address, { metadata: { uid }, spec: { parameters } }, call);
  return KUDO_INSTANCES.project(reply).value ?? instance;
}

/** Rights, quotas and running plans change with nothing to watch, so only what is known to be final is not retried. */
function withRetryRule(error: KubetideError): KubetideError {
  if (!(error instanceof ApiError)) return error;
  const { status, type, message, reason } = error;
  if (status === 413 || /request is too large|larger than max/.test(message)) {
    return new KubetideError('LimitExceeded', message);
  }
  const isFinal = type === 'InvalidInput' || (status === 403 && isFinalRefusal(`${message} ${reason}`));
  return new KubetideError(type, message, { retryable: !isFinal });
}

function terminating(pod: AgentPod): AgentPod {
  return { ...pod, state: 'terminating' };
}
