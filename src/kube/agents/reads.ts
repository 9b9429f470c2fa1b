import { AGENT_LABEL, type AgentName } from '../../domain/agents/names.ts';
import type { AgentObjects, KudoInstance } from '../../domain/agents/objects.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Api, Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import { hasStatus } from '../client/errors.ts';
import type { Observer } from '../client/observer.ts';
import { AGENT_PODS, BUDGETS, KUDO_INSTANCES, OPERATOR_VERSIONS, POD_TEMPLATES, type Labelled } from './views.ts';

interface Source {
  /** At least the objects that have the agent's label. */
  labelled: <T>(view: View<Labelled<T>>) => Promise<Array<Labelled<T>>>;
  all: <T>(view: View<T>) => Promise<T[]>;
}

/** Asks the API server. What deletes pods never relies on a cache, which may lag. */
export function readLive(api: Api, { namespace, agent }: AgentName, call: Call): Promise<AgentObjects> {
  const list = async <T>({ resource, project, metadataOnly }: View<T>, labelSelector?: string): Promise<T[]> =>
    (await api.list({ resource, namespace }, project, { ...call, labelSelector, metadataOnly })).items;
  return read(agent, { labelled: (view) => list(view, `${view.labelSelector},${AGENT_LABEL}=${agent}`), all: list });
}

/** Reads the shared watches, for a reader that does not wait for changes. */
export function readCached(observer: Observer, { namespace, agent }: AgentName): Promise<AgentObjects> {
  const list = <T>(view: View<T>): Promise<T[]> => observer.list(view, namespace);
  return read(agent, { labelled: list, all: list });
}

/** The same for one that does, and then wakes only for this agent's objects. A namespace may have thousands of agents. */
export function readWatched(observer: Observer, { namespace, agent }: AgentName): Promise<AgentObjects> {
  return read(agent, {
    labelled: (view) =>
      observer.list(view, namespace, ({ before, after }) => before?.agent === agent || after?.agent === agent),
    all: (view) => observer.list(view, namespace),
  });
}

/** For `catch`, on a list that an agent can do without. */
export function orNone(error: unknown): [] {
  if (error instanceof KubetideError) return [];
  throw error;
}

async function read(agent: string, source: Source): Promise<AgentObjects> {
  const own = async <T>(view: View<Labelled<T>>): Promise<T[]> =>
    (await source.labelled(view))
      .filter((one) => one.agent === agent)
      .flatMap(({ value }) => (value === undefined ? [] : [value]));
  // A cluster may have no KUDO, and a worker may have rights for only one of the two back ends.
  const refusals: unknown[] = [];
  const unlessAbsent = (error: unknown): [] => {
    if (hasStatus(error, 403)) refusals.push(error);
    else if (!hasStatus(error, 404)) throw error;
    return [];
  };
  const [instances, templates, pods, budgets] = await Promise.all([
    own(KUDO_INSTANCES).then((found) => withOperatorVersions(found, source), unlessAbsent),
    own(POD_TEMPLATES).catch(unlessAbsent),
    own(AGENT_PODS),
    source.all(BUDGETS).catch(orNone),
  ]);
  const mayBeKudos = instances.length === 0 && pods.some(({ instance }) => instance !== undefined);
  if (refusals.length > 0 && (mayBeKudos || instances.length + templates.length === 0)) throw refusals[0];
  return {
    instances: instances.toSorted(byName),
    templates: templates.toSorted(byName),
    pods,
    budgets: budgets.toSorted(byName),
  };
}

/** What KUDO's webhook answers depends on the OperatorVersion, so a change to that counts as one to the Instance. */
async function withOperatorVersions(instances: KudoInstance[], source: Source): Promise<KudoInstance[]> {
  const operatorVersions = instances.length === 0 ? [] : await source.all(OPERATOR_VERSIONS).catch(orNone);
  return instances.map((instance) => {
    const used = operatorVersions.find(({ name }) => name === instance.operatorVersion);
    return { ...instance, version: instance.version + (used?.version ?? '') };
  });
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}
