import type { AgentObjects } from '../../domain/agents/objects.ts';
import { AGENT_LABEL, type AgentName } from '../../domain/agents/names.ts';
import type { Api, Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import { hasStatus } from '../client/errors.ts';
import type { Observer } from '../client/observer.ts';
import { AGENT_PODS, KUDO_INSTANCES, POD_TEMPLATES, type Labelled } from './views.ts';

type Lister = <T>(view: View<Labelled<T>>) => Promise<Array<Labelled<T>>>;

/** Asks the API server. What deletes pods never relies on a cache, which may lag. */
export function readLive(api: Api, { namespace, agent }: AgentName, call: Call): Promise<AgentObjects> {
  return find(agent, async ({ resource, labelSelector: labelled, project }) => {
    const labelSelector = `${labelled},${AGENT_LABEL}=${agent}`;
    return (await api.list({ resource, namespace }, project, { ...call, labelSelector })).items;
  });
}

/** Reads the shared watches, for a reader that does not wait for changes. */
export function readCached(observer: Observer, { namespace, agent }: AgentName): Promise<AgentObjects> {
  return find(agent, (view) => observer.list(view, namespace));
}

/** The same for one that does, and then wakes only for this agent's objects. A namespace may have thousands of agents. */
export function readWatched(observer: Observer, { namespace, agent }: AgentName): Promise<AgentObjects> {
  return find(agent, (view) =>
    observer.list(view, namespace, ({ before, after }) => before?.agent === agent || after?.agent === agent),
  );
}

async function find(agent: string, list: Lister): Promise<AgentObjects> {
  const own = async <T>(view: View<Labelled<T>>): Promise<T[]> =>
    (await list(view))
      .filter((one) => one.agent === agent)
      .flatMap(({ value }) => (value === undefined ? [] : [value]));
  // A cluster may have no KUDO, and a worker may have rights for only one of the two back ends.
  const refusals: unknown[] = [];
  const unlessAbsent = (error: unknown): [] => {
    if (hasStatus(error, 403)) refusals.push(error);
    else if (!hasStatus(error, 404)) throw error;
    return [];
  };
  const [instances, templates, pods] = await Promise.all([
    own(KUDO_INSTANCES).catch(unlessAbsent),
    own(POD_TEMPLATES).catch(unlessAbsent),
    own(AGENT_PODS),
  ]);
  const mayBeKudos = instances.length === 0 && pods.some(({ instance }) => instance !== undefined);
  if (refusals.length > 0 && (mayBeKudos || instances.length + templates.length === 0)) throw refusals[0];
  return { instances: instances.toSorted(byName), templates: templates.toSorted(byName), pods };
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}
