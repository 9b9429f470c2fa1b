import { setTimeout as delay } from 'node:timers/promises';
import { KubetideError } from '../../domain/errors.ts';
import { ledgersOf, membersOf, type Group } from '../../domain/holds/group.ts';
import type { Hold } from '../../domain/holds/hold.ts';
import type { ObjectRef, Scalable } from '../../domain/holds/scalable.ts';
import { isAbandoned, isLeftOver, nextDue, overdueHolds, type SweepFacts } from '../../domain/holds/sweep.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { CRDS } from '../client/resource.ts';
import * as clock from '../clock.ts';
import { DroppedNamespaces } from './dropped-namespaces.ts';
import { findHeld, type Held } from './held.ts';
import { cachedSource, type Source } from './source.ts';
import { dig } from './stored.ts';

/** What the sweeper needs of Temporal. */
export interface Owners {
  install: string;
  isRunning: (workflow: string) => Promise<boolean>;
  /** Tells a running owner of overdue holds of its own, on objects like these. False if it is too busy to be told. */
  remind: (workflow: string, objects: readonly ObjectRef[]) => Promise<boolean>;
}

export interface Strays {
  groups: Group[];
  facts: SweepFacts;
}

/** A writer has this long to tidy up before it is asked after. One of another installation cannot be, and has longer. */
const TIDY_TIME = { own: 3000, other: 60_000 };
const RECHECK = 2000;
const REMINDER_INTERVAL = 30_000;
const MOST_REMINDERS = 50;
/** Without the right to watch CRDs, new kinds are looked for this often. */
const DISCOVERY_INTERVAL = 60_000;

const CRD_VERSIONS: View<string> = {
  resource: CRDS,
  metadataOnly: true,
  project: (object) => String(dig(object, 'metadata', 'resourceVersion')),
};

/** Since when each version of an object has been seen to be left over. */
const leftOverSince = new WeakMap<Scalable, number>();

/** Resolves with the groups that need sweeping, once there are any. `onSurvey` sees all that is held. */
export function awaitStrays(
  cluster: Cluster,
  owners: Owners,
  signal: AbortSignal,
  onSurvey: (held: Held) => void,
): Promise<Strays> {
  const reminded = new Map<string, number>();
  const dropped = new DroppedNamespaces(cluster, owners.install);
  return cluster.observe(signal, async (observer) => {
    const source = cachedSource(cluster, observer, { followsPods: () => false });
    for (let kinds = ''; ;) {
      kinds = await followKinds(cluster, observer, kinds);
      const elsewhere = await dropped.list(signal);
      const started = performance.now();
      const held = await findAllHeld(cluster, source, elsewhere);
      onSurvey(held);
      const { strays, recheckAt } = await judge(held.groups, owners, reminded);
      if (strays.groups.length > 0) return strays;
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
  });
}

/** The same, for now only. */
export async function findStrays(cluster: Cluster, owners: Owners, signal: AbortSignal): Promise<Strays> {
  const elsewhere = await new DroppedNamespaces(cluster, owners.install).list(signal);
  const held = await cluster.observe(signal, (observer) =>
    findAllHeld(cluster, cachedSource(cluster, observer), elsewhere),
  );
  // The watch, perhaps on another worker, has given their writers time.
  for (const member of held.groups.flatMap(membersOf))
    leftOverSince.set(member, leftOverSince.get(member) ?? clock.now() - TIDY_TIME.own);
  return (await judge(held.groups, { ...owners, remind: () => Promise.resolve(false) }, new Map())).strays;
}

/** In the namespaces that the worker may use, and in these others. */
async function findAllHeld(cluster: Cluster, source: Source, others: readonly string[]): Promise<Held> {
  const found = await Promise.all(
    [undefined, ...others].map((namespace) => findHeld(cluster, source, { namespace, kinds: 'all' })),
  );
  return { groups: found.flatMap(({ groups }) => groups), problems: found.flatMap(({ problems }) => problems) };
}

async function judge(
  groups: readonly Group[],
  owners: Owners,
  reminded: Map<string, number>,
): Promise<{ strays: Strays; recheckAt: number }> {
  const { install } = owners;
  const now = clock.now();
  let recheckAt = Infinity;
  const suspects = groups.flatMap((group) => {
    const overdue = overdueHolds(group, install, now);
    const isUntidy = isLeftOver(group, now);
    recheckAt = Math.min(recheckAt, overdue.length > 0 || isUntidy ? now + RECHECK : nextDue(group, install, now));
    const writers = isUntidy ? lateWriters(group, install, now) : undefined;
    return overdue.length > 0 || writers !== undefined ? { group, overdue, writers } : [];
  });

  const inQuestion = suspects.flatMap(({ overdue, writers = [] }) => [
    ...overdue.flatMap(({ owner }) => (owner?.install === install ? owner.workflow : [])),
    ...writers,
  ]);
  const gone = new Set<string>();
  for (const workflow of new Set(inQuestion)) if (!(await owners.isRunning(workflow))) gone.add(workflow);
  const facts = { install, now, gone };

  await remindOwners(suspects, facts, owners, reminded);
  const strays = suspects.filter(
    ({ overdue, writers }) =>
      overdue.some((hold) => isAbandoned(hold, facts)) || writers?.every((workflow) => gone.has(workflow)),
  );
  return { strays: { groups: strays.map(({ group }) => group), facts }, recheckAt };
}

/** One object of each namespace and kind stands for the rest. `reminded` has when each may next be mentioned. */
async function remindOwners(
  suspects: ReadonlyArray<{ group: Group; overdue: Hold[] }>,
  facts: SweepFacts,
  owners: Owners,
  reminded: Map<string, number>,
): Promise<void> {
  const due = new Map<string, Map<string, ObjectRef>>();
  for (const { group, overdue } of suspects) {
    // An HPA is read with its workload, but a ScaledObject only by those who know of KEDA.
    const object = group.scaler?.shape === 'scaledObject' ? group.scaler : (group.workload ?? group.scaler);
    for (const { owner } of overdue.filter((hold) => !isAbandoned(hold, facts))) {
      const key = `${owner?.workflow} ${object?.namespace} ${object?.kind}`;
      if (owner === undefined || object === undefined || facts.now < (reminded.get(key) ?? 0)) continue;
      due.set(owner.workflow, (due.get(owner.workflow) ?? new Map<string, ObjectRef>()).set(key, object));
    }
  }
  for (const [workflow, objects] of due) {
    const batch = [...objects].slice(0, MOST_REMINDERS);
    if (
      !(await owners.remind(
        workflow,
        batch.map(([, object]) => object),
      ))
    )
      continue;
    for (const [key] of batch) reminded.set(key, facts.now + REMINDER_INTERVAL);
  }
}

/** This installation's workflows that should have tidied the group by now. Undefined while they still have time. */
function lateWriters(group: Group, install: string, now: number): string[] | undefined {
  const since = Math.max(
    ...membersOf(group).map((member) => {
      leftOverSince.set(member, leftOverSince.get(member) ?? now);
      return leftOverSince.get(member) ?? now;
    }),
  );
  const writers = ledgersOf(group).flatMap(({ writer }) => writer ?? []);
  const patience = writers.some((writer) => writer.install !== install && writer.install !== '')
    ? TIDY_TIME.other
    : TIDY_TIME.own;
  // The sweeper does not wait for itself.
  const own = writers.filter((writer) => writer.install === install && !writer.workflow.startsWith('sweep/'));
  return now - since < patience ? undefined : own.map(({ workflow }) => workflow);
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
