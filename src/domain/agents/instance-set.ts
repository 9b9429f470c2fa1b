// An agent's set, as its messages change it.
import { KubetideError } from '../errors.ts';
import { toIso } from '../instant.ts';
import { AuditLog, type AuditEntry } from './audit.ts';
import { applyChange, type SetChange } from './change.ts';
import { capRefusal, hashOf, without, type Ids } from './ids.ts';
import { mergeSettings, type SettingsById } from './instance-settings.ts';
import { markNewcomers, MOST_FINISHED, newcomersAmong } from './memory.ts';
import type { AgentReport } from './report.ts';
import type { LastChange } from './status.ts';
import type { AgentTask, StoredSet } from './task.ts';

/** One request for a pass. `ids` is another list whenever the ids or their settings have changed. */
export interface DesiredSet {
  ids: Ids;
  settings: SettingsById;
  /** How many requests came before it. */
  revision: number;
}

type Chores = Pick<AgentTask, 'claimsToDelete' | 'finishedPods'> & Pick<StoredSet, 'newcomers'>;

/** What goes with the ids from one run to the next. A run of the first release hands on only `lastChange`. */
export interface SetExtras extends Chores {
  settings?: SettingsById;
  lastChange?: LastChange;
  changes?: readonly AuditEntry[];
  /** The start of a workflow that was given a set, until it has read the one that this replaces. */
  start?: LastChange;
}

const MOST_CLAIMS_TO_DELETE = 1000;

export class InstanceSet {
  desired: DesiredSet;
  lastChange?: LastChange;
  /** Requests before this revision lack settings that were inherited. */
  inheritedAt = 0;
  #start?: { ids: Ids; change: LastChange };
  #audit: AuditLog;
  /** The ids that have never had a pod. */
  readonly #newcomers: Set<string>;
  #claimsToDelete: readonly string[];
  #finishedPods: readonly string[];

  constructor(ids: Ids, extras: SetExtras) {
    this.desired = { ids, settings: extras.settings ?? [], revision: 0 };
    this.lastChange = extras.lastChange;
    this.#start = extras.start && { ids, change: extras.start };
    this.#audit = new AuditLog(extras.changes);
    this.#newcomers = new Set(newcomersAmong(ids, extras.newcomers));
    this.#claimsToDelete = extras.claimsToDelete ?? [];
    this.#finishedPods = extras.finishedPods ?? [];
  }

  get needsInheritance(): boolean {
    return this.#start !== undefined;
  }

  get hasUnrecordedChanges(): boolean {
    return this.#audit.entries.length > 0;
  }

  /** What the change would make of the set. Throws if that is past a limit. */
  preview(change: SetChange, cap: number): Omit<DesiredSet, 'revision'> {
    const ids = applyChange(this.desired.ids, change);
    const refusal = capRefusal(ids.length, this.desired.ids.length, cap);
    if (refusal !== undefined) throw refusal;
    if (change.deleteVolumes && this.#claimsToDelete.length + change.ids.length > MOST_CLAIMS_TO_DELETE) {
      const message = `deleteVolumes: the volumes of at most ${MOST_CLAIMS_TO_DELETE} instances can be deleted at a time`;
      throw new KubetideError('LimitExceeded', message);
    }
    const { settings } = change;
    const changed = settings === undefined ? [] : change.ids.map((id) => [id, settings] as const);
    return { ids, settings: mergeSettings(ids, this.desired.settings, changed) };
  }

  /** `verify` asks for a pass even if the set stays as it is. */
  accept(change: SetChange, { cap, verify, now }: { cap: number; verify: boolean; now: number }): DesiredSet {
    const before = this.desired;
    const { ids, settings } = this.preview(change, cap);
    const act = { at: toIso(now), by: change.by, reason: change.reason };
    const [added, removed] = ids === before.ids ? [[], []] : [without(ids, before.ids), without(before.ids, ids)];
    const configured = change.settings === undefined ? [] : without(changedSettings(before.settings, settings), added);
    const purged = change.deleteVolumes ? change.ids : [];
    if (ids !== before.ids) this.lastChange = { ...act, added: added.length, removed: removed.length };
    this.#audit.note('add', added, act);
    this.#audit.note('remove', removed, act);
    this.#audit.note('configure', configured, act);
    this.#audit.note('delete-volumes', purged, act);

    for (const id of added) this.#newcomers.add(id);
    for (const id of removed) this.#newcomers.delete(id);
    // An id that comes back before its volumes have been deleted keeps them.
    if (this.#claimsToDelete.length > 0) this.forgetClaims(added.map(hashOf));
    this.#claimsToDelete = [...this.#claimsToDelete, ...purged.map(hashOf)];

    if (ids !== before.ids || configured.length > 0 || purged.length > 0 || verify) {
      this.desired = { ids: configured.length > 0 ? [...ids] : ids, settings, revision: before.revision + 1 };
    }
    return this.desired;
  }

  /** Takes the set in a workflow's input. What that adds and removes is known only after `inherit`. */
  startWith(change: SetChange, cap: number, now: number): void {
    const { ids } = this.accept(change, { cap, verify: false, now });
    this.#audit = new AuditLog();
    this.#start = { ids, change: { at: toIso(now), by: change.by, reason: change.reason, added: 0, removed: 0 } };
  }

  /** Learns which set the workflow's input has replaced. Instances that stay keep their settings. */
  inherit(stored: StoredSet | undefined): void {
    if (this.#start === undefined) return;
    const { ids: given, change } = this.#start;
    const { ids: earlier = [], settings: inherited = [], newcomers } = stored ?? {};
    const later = this.takeChanges();
    this.#audit.note('add', without(given, earlier), change);
    this.#audit.note('remove', without(earlier, given), change);
    this.#audit = new AuditLog([...this.#audit.entries, ...later]);
    for (const id of without(earlier, newcomersAmong(earlier, newcomers))) this.#newcomers.delete(id);
    this.#start = undefined;

    const { ids, settings: own, revision } = this.desired;
    const settings = mergeSettings(ids, [...inherited, ...own], []);
    if (settings.length === own.length) return;
    this.desired = { ids: [...ids], settings, revision: revision + 1 };
    this.inheritedAt = revision + 1;
  }

  /** Notes which of `ids` have had a pod, and takes those that have run once out of the set. */
  takeReport(ids: Ids, { statuses, statusOf, finished = [] }: AgentReport, now: number): void {
    for (const [index, id] of ids.entries()) {
      if (statuses[statusOf[index] ?? -1]?.state !== 'missing') this.#newcomers.delete(id);
    }
    const fresh = finished.filter(({ uid }) => !this.#finishedPods.includes(uid));
    if (fresh.length === 0) return;
    this.#finishedPods = [...this.#finishedPods, ...fresh.map(({ uid }) => uid)].slice(-2 * MOST_FINISHED);
    const done = fresh.flatMap(({ index }) => ids[index] ?? []);
    this.accept(
      { verb: 'remove', ids: done, by: 'kubetide', reason: 'its pod has succeeded' },
      { cap: Infinity, verify: true, now },
    );
  }

  forgetClaims(hashes: readonly string[]): void {
    this.#claimsToDelete = without(this.#claimsToDelete, hashes);
  }

  /** The changes since the last call. If they cannot be recorded, give them to `putBack`. */
  takeChanges(): readonly AuditEntry[] {
    const { entries } = this.#audit;
    this.#audit = new AuditLog();
    return entries;
  }

  putBack(changes: readonly AuditEntry[]): void {
    this.#audit = new AuditLog([...changes, ...this.#audit.entries]);
  }

  /** What a pass needs beside the ids and their settings. */
  choresFor({ ids }: DesiredSet): Chores {
    // The set of a pass may be older than a removal, and then still has the id.
    const claims = this.#claimsToDelete.length === 0 ? [] : without(this.#claimsToDelete, ids.map(hashOf));
    return {
      newcomers: markNewcomers(ids, (id) => this.#newcomers.has(id)),
      claimsToDelete: claims.length > 0 ? claims : undefined,
      finishedPods: this.#finishedPods.length > 0 ? this.#finishedPods : undefined,
    };
  }

  extras(): SetExtras {
    const { desired, lastChange } = this;
    return {
      ...this.choresFor(desired),
      settings: desired.settings,
      lastChange,
      changes: this.#audit.entries,
      start: this.#start?.change,
    };
  }
}

function changedSettings(before: SettingsById, after: SettingsById): string[] {
  const earlier = new Map(before);
  return after
    .filter(([id, settings]) => JSON.stringify(settings) !== JSON.stringify(earlier.get(id)))
    .map(([id]) => id);
}
