import { KubetideError } from '../errors.ts';
import { toIds, withHashes, type Ids } from './ids.ts';
import { mergeSettings, toSettings, type SettingsById } from './instance-settings.ts';
import { holdsExactly, readList } from './kudo.ts';
import type { AgentObjects } from './objects.ts';
import type { StoredSet } from './task.ts';
import { markNewcomers, newcomersAmong } from './memory.ts';

/**
 * The set that an agent's workflow takes over: that of its record, or else that of its objects. While an agent is
 * stopped, people may add to it by hand, so then both count. Undefined if the cluster knows nothing of the agent.
 */
export function storedSet(
  record: (StoredSet & { isStopped: boolean }) | undefined,
  objects: AgentObjects,
): StoredSet | undefined {
  const { instances, templates, pods } = objects;
  if (record === undefined) {
    if (instances.length + templates.length + pods.length === 0) return undefined;
    return { ids: idsIn(objects), settings: settingsIn(objects) };
  }
  const { isStopped, ...recorded } = record;
  if (!isStopped) return recorded;
  const known = new Set(withHashes(recorded.ids).map(({ hash }) => hash));
  const others = { ...objects, pods: pods.filter(({ hash }) => !known.has(hash)) };
  const ids = toIds([...recorded.ids, ...idsIn(others)]);
  const newcomers = new Set(newcomersAmong(recorded.ids, recorded.newcomers));
  return {
    ids,
    settings: mergeSettings(ids, [...recorded.settings, ...settingsIn(others)], []),
    newcomers: markNewcomers(ids, (id) => newcomers.has(id)),
  };
}

/** The set that the objects have. Throws `Ambiguous` rather than guess, since an id that is missed loses its pod. */
export function idsIn({ instances, pods }: AgentObjects): Ids {
  if (instances.length === 0) {
    const live = pods.filter(({ state }) => state !== 'terminating');
    return toIds(live.map(({ id, name }) => id ?? unknown(`the id of pod ${name} is unknown`)));
  }
  return toIds(
    instances.flatMap(({ name, parameters }) => {
      const ids = readList(parameters.origInstances) ?? [];
      return holdsExactly(parameters, withHashes(ids))
        ? ids
        : unknown(`the instances and origInstances of Instance ${name} do not match`);
    }),
  );
}

function settingsIn({ pods }: AgentObjects): SettingsById {
  return pods.flatMap(({ id, name, settings, state }) => {
    if (id === undefined || settings === undefined || state === 'terminating') return [];
    try {
      return [[id, toSettings(JSON.parse(settings))] as const];
    } catch {
      return unknown(`the settings of pod ${name} cannot be read`);
    }
  });
}

/** Whether nothing is left to scale down. */
export function isAtZero({ instances, pods }: AgentObjects): boolean {
  return pods.length === 0 && instances.every(({ parameters }) => holdsExactly(parameters, []));
}

function unknown(cause: string): never {
  throw new KubetideError('Ambiguous', `${cause}: give the whole set`);
}
