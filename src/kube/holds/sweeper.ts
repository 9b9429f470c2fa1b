// Finds and follows all that is held in a cluster, for the sweeper.
import { setTimeout as delay } from 'node:timers/promises';
import { KubetideError } from '../../domain/errors.ts';
import { dig } from '../../domain/kinds/path.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { CRDS } from '../client/resource.ts';
import * as clock from '../clock.ts';
import { pickAbandoned, RECHECK, skipTidyTime, type Abandoned, type Owners } from './abandoned.ts';
import { DroppedNamespaces } from './dropped-namespaces.ts';
import { heldKindsOf } from './held-kinds.ts';
import { findKnownHeld, type Held } from './held.ts';
import { cachedSource, type Source } from './source.ts';

/** Without the right to watch CRDs, new kinds are looked for this often. */
const DISCOVERY_INTERVAL = 60_000;

const SEARCH_TIME = 3000;

const CRD_VERSIONS: View<string> = {
  resource: CRDS,
  metadataOnly: true,
  project: (object) => String(dig(object, 'metadata', 'resourceVersion')),
};

/** Resolves with the groups that need sweeping, once there are any. `onHeld` sees all that is held. */
export function awaitAbandoned(
  cluster: Cluster,
  owners: Owners,
  signal: AbortSignal,
  onHeld: (held: Held) => void,
): Promise<Abandoned> {
  const reminded = new Map<string, number>();
  const dropped = new DroppedNamespaces(cluster, owners.install);
  const done = new AbortController();
  const watch = async (observer: Observer): Promise<Abandoned> => {
    heldKindsOf(cluster).follow(done.signal, () => observer.interrupt());
    const source = cachedSource(cluster, observer, { followsPods: () => false });
    for (let kinds = ''; ;) {
      kinds = await followKinds(cluster, observer, kinds);
      const elsewhere = await dropped.list(signal);
      const started = performance.now();
      const held = await findAllHeld(cluster, source, elsewhere);
      onHeld({ ...held, namespaces: held.groups.length > 0 ? await namespacesIfReadable(source) : [] });
      const { abandoned, recheckAt } = await pickAbandoned(held.groups, owners, reminded);
      if (abandoned.groups.length > 0) return abandoned;
      const rest = Math.min(RECHECK, 250 + 20 * (performance.now() - started));
      const blindUntil = Date.now() + (held.problems.length > 0 ? RECHECK : DISCOVERY_INTERVAL);
      await Promise.all([
        observer.nextChange(
          Math.min(
            clock.toLocalTime(recheckAt),
            blindUntil,
            Math.max(cluster.discovery.recheckAt, Date.now() + RECHECK),
          ),
        ),
        delay(rest, undefined, { signal }),
      ]);
    }
  };
  return cluster.observe(signal, watch).finally(() => done.abort());
}

/** The same, for now only. */
export async function findAbandoned(cluster: Cluster, owners: Owners, signal: AbortSignal): Promise<Abandoned> {
  const elsewhere = await new DroppedNamespaces(cluster, owners.install).list(signal);
  // A kind that does not answer must not hold up the others.
  await Promise.race([
    heldKindsOf(cluster).search(undefined, { signal }),
    delay(SEARCH_TIME, undefined, { ref: false }),
  ]);
  const held = await cluster.observe(signal, (observer) =>
    findAllHeld(cluster, cachedSource(cluster, observer), elsewhere),
  );
  // The watch, perhaps on another worker, has given their writers time.
  skipTidyTime(held.groups);
  return (await pickAbandoned(held.groups, { ...owners, remind: () => Promise.resolve(false) }, new Map())).abandoned;
}

/** In the namespaces that the worker may use, and in these others. */
async function findAllHeld(cluster: Cluster, source: Source, others: readonly string[]): Promise<Held> {
  const found = await Promise.all(
    [undefined, ...others].map((namespace) => findKnownHeld(cluster, source, { namespace, kinds: 'all' })),
  );
  return { groups: found.flatMap(({ groups }) => groups), problems: found.flatMap(({ problems }) => problems) };
}

function namespacesIfReadable(source: Source): Promise<Held['namespaces']> {
  return source.namespaces().catch((error: unknown) => {
    if (!(error instanceof KubetideError)) throw error;
    return [];
  });
}

/** Has discovery read again when a CRD has changed. Returns what stands for the CRDs as they are now. */
async function followKinds(cluster: Cluster, observer: Observer, earlier: string): Promise<string> {
  const current = await observer.listClusterScoped(CRD_VERSIONS).then(String, (error: unknown) => {
    if (!(error instanceof KubetideError)) throw error;
    return String(Math.floor(Date.now() / DISCOVERY_INTERVAL));
  });
  if (current === earlier) return current;
  // Discovery follows a CRD by a moment, and asks again by itself until its answer has settled.
  cluster.discovery.forget();
  return current;
}
