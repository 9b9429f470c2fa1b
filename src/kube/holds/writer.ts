import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { needs, interleaveByNamespace } from '../../domain/holds/batch.ts';
import type { PassMemory } from '../../domain/holds/claim.ts';
import type { Progress } from '../../domain/holds/decide.ts';
import type { HoldLimits } from '../../domain/holds/edit.ts';
import { eventFor } from '../../domain/holds/events.ts';
import { hasGainedScaler, type Group } from '../../domain/holds/group.ts';
import { formatLedger } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import { planTask } from '../../domain/holds/pass.ts';
import { contestedBy, type Worked } from '../../domain/holds/report.ts';
import { changedFields, nameOf } from '../../domain/holds/scalable.ts';
import type { Step } from '../../domain/holds/step.ts';
import type { Call, JsonPatch } from '../client/api.ts';
import { isNewer } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import { ApiError, hasStatus, Unreachable } from '../client/errors.ts';
import { tidyPatch, writePatch } from './patches.ts';
import { scrubReplicaSets } from './replica-sets.ts';
import { addressOf, withSizes } from './source.ts';
import { asStored, dig, toStored, type Stored } from './stored.ts';

export interface WriterOptions {
  limits: HoldLimits;
  /** Writes that are on their way are never aborted, so that what they did is known. */
  call: Omit<Call, 'signal'>;
  /** Once it holds, nothing more is sent. */
  shouldStop?: () => boolean;
  /** From then on, `write` sends nothing more. */
  sizesUntil?: number;
  /** Ends the message of each Event: who asked, and why. */
  cause: string;
  isRepeat?: boolean;
}

/** A task that waits its turn holds its patch, ready to send, in memory. */
const MOST_OPEN = 1000;
const MOST_PATCHES = 12;
const MOST_RETRIES = 2;
/** After this many requests in a row get no answer, the rest fail without trying. */
const MOST_UNANSWERED = 16;

class Stopped extends Error {}

/** Takes the steps of tasks, each as a guarded patch. A failed guard reads the object again and decides anew. */
export class Writer {
  readonly #cluster: Cluster;
  readonly #options: WriterOptions;
  readonly #newest = new Map<string, PassMemory['written'][number]>();
  readonly #released: Stored[] = [];
  readonly #progress = new WeakMap<Worked, Progress>();
  readonly #retries = new WeakMap<Worked, number>();
  #unanswered: Unreachable[] = [];

  constructor(cluster: Cluster, options: WriterOptions) {
    this.#cluster = cluster;
    this.#options = options;
  }

  /** The newest write to each kind. */
  get written(): PassMemory['written'] {
    return [...this.#newest.values()];
  }

  /** Sets the sizes, in the order given. Each task is updated in place with how it went. */
  async write(tasks: readonly Worked[], onEach?: () => void): Promise<void> {
    await pLimit(MOST_OPEN).map(tasks, (task) => this.#settle(task, 'write').then(onEach));
  }

  /** Hands field ownership back, and removes what the last release leaves. It follows all sizes, being less pressing. */
  async tidy(tasks: readonly Worked[]): Promise<void> {
    if (this.#options.call.dryRun) return;
    await pLimit(MOST_OPEN).map(interleaveByNamespace(tasks.filter(needs('tidy'))), (task) =>
      this.#settle(task, 'tidy'),
    );
    await scrubReplicaSets(this.#cluster, this.#released.splice(0), this.#callFor('tidy'));
  }

  async #settle(task: Worked, phase: Step['type']): Promise<void> {
    const call = this.#callFor(phase);
    try {
      if (call.dryRun) return await this.#rehearse(task, call);
      for (let patches = 0; ; patches++) {
        const next = task.plan?.members.find(
          ({ step }) => step !== undefined && (phase === 'tidy' || step.type === 'write'),
        );
        if (next?.step === undefined) return void this.#progress.set(task, 'yes');
        if (patches === MOST_PATCHES) {
          throw new KubetideError('Conflict', `${nameOf(next.object)} keeps changing under the write`, {
            retryable: true,
          });
        }
        if (next.object === task.group.workload && (await this.#hasLostScaler(task, call))) continue;
        await this.#advance(task, asStored(next.object), next.step, call);
      }
    } catch (error) {
      if (error instanceof Stopped) task.postponed = true;
      else if (error instanceof KubetideError) task.error = error;
      else throw error;
      if (error instanceof Unreachable) this.#unanswered.push(error);
    }
  }

  async #advance(task: Worked, object: Stored, step: Step, call: Call): Promise<void> {
    let updated: Stored | undefined;
    let isDone = true;
    try {
      updated = await this.#take(object, step, call);
    } catch (error) {
      const isStale = error instanceof ApiError && (error.failedGuard || error.status === 409 || error.status === 404);
      if (!isStale && !(isFailure(error, 'Unavailable') && this.#mayRetry(task))) throw error;
      updated = await this.#reread(object, call);
      // Then it was not the guard that failed.
      if (isStale && isDeepStrictEqual(updated, object) && !hasStatus(error, 409)) throw error;
      // The write may have landed although its reply was lost.
      isDone = updated !== undefined && isResultOf(step, updated);
      if (!isDone && updated !== undefined) this.#seeChange(task, object, updated);
    }
    if (isDone) this.#note(task, object, step);
    this.#unanswered = [];
    this.#replan(task, object, updated);
  }

  /**
   * No guard of a workload's patch covers its scaler. Under one that is already deleted, a held size would be taken
   * for the scaler's choice, and the baseline lost.
   */
  async #hasLostScaler(task: Worked, call: Call): Promise<boolean> {
    if (task.group.scaler === undefined || !hasGainedScaler(task.group)) return false;
    const scaler = asStored(task.group.scaler);
    if ((await this.#reread(scaler, call)) !== undefined) return false;
    this.#replan(task, scaler, undefined);
    return true;
  }

  #replan(task: Worked, stale: Stored, fresh: Stored | undefined): void {
    task.group = replaceMember(task.group, stale, fresh);
    const progress = this.#progress.get(task) ?? (this.#options.isRepeat ? 'maybe' : 'no');
    Object.assign(task, { plan: undefined }, planTask(task, this.#options.limits, Date.now(), progress));
    task.contested ??= contestedBy(task);
  }

  #mayRetry(task: Worked): boolean {
    const retries = this.#retries.get(task) ?? 0;
    this.#retries.set(task, retries + 1);
    return retries < MOST_RETRIES;
  }

  /** If someone else got there first, the change starts from their size. One that is already made stays as it was. */
  #seeChange(task: Worked, stale: Stored, fresh: Stored): void {
    for (const field of changedFields(stale.shape, stale.values, fresh.values)) {
      if (task.before[field] !== task.after[field]) continue;
      task.before = { ...task.before, [field]: fresh.values[field] };
      task.after = { ...task.after, [field]: fresh.values[field] };
    }
  }

  #note(task: Worked, object: Stored, step: Step): void {
    if (step.type === 'tidy') {
      if (step.last) this.#released.push(object);
      return;
    }
    const isLast = task.plan?.members.every((member) => member.object === object || member.step?.type !== 'write');
    if (this.#progress.get(task) !== 'yes') this.#progress.set(task, isLast ? 'yes' : 'maybe');
    for (const field of changedFields(object.shape, object.values, step.ledger.written)) {
      task.after = { ...task.after, [field]: step.ledger.written[field] };
    }
    const event = eventFor(object, step.ledger, this.#options.cause);
    if (event === undefined) return;
    const version = this.#newest.get(`${object.apiVersion} ${object.kind}`)?.version ?? '';
    this.#cluster.events.record({ ...event, object, key: `${version} ${event.message}`, isLogged: true });
  }

  async #take(object: Stored, step: Step, call: Call): Promise<Stored> {
    const { api } = this.#cluster;
    const send = (patch: JsonPatch): Promise<unknown> => api.patch(addressOf(object), patch, call);
    if (step.type === 'tidy')
      return this.#accept(object, await send(tidyPatch(object, step.managers, step.last)), call);

    const { replicas } = step.ledger.written;
    if (object.layout.resourceVersion === undefined || replicas === object.values.replicas)
      return this.#accept(object, await send(writePatch(object, step.ledger)), call);

    // Only /scale can set this size, so the ledger first says from what to what.
    const recorded = await send(writePatch(object, { ...step.ledger, from: object.values }));
    const metadata = call.dryRun ? {} : { resourceVersion: dig(recorded, 'metadata', 'resourceVersion') };
    await api.patch(addressOf(object, 'scale'), { metadata, spec: { replicas } }, call);
    return this.#accept(object, await api.get(addressOf(object), call), call);
  }

  async #reread(object: Stored, call: Call): Promise<Stored | undefined> {
    const reply = await this.#cluster.api.find(addressOf(object), call);
    return dig(reply, 'metadata', 'uid') === object.uid ? this.#accept(object, reply, call) : undefined;
  }

  async #accept({ layout: { kind } }: Stored, reply: unknown, call: Call): Promise<Stored> {
    const object = toStored(kind, reply);
    if (call.dryRun) return object;
    const version = String(dig(reply, 'metadata', 'resourceVersion'));
    this.#cluster.caches.remember(kind.view, object, version, object);
    const key = `${kind.apiVersion} ${kind.kind}`;
    if (isNewer(version, this.#newest.get(key)?.version ?? '0')) {
      this.#newest.set(key, { apiVersion: kind.apiVersion, kind: kind.kind, namespace: object.namespace, version });
    }
    return (await withSizes(this.#cluster, [object], call))[0] ?? object;
  }

  /** Has the API server check each write. Nothing is stored, so the plan stands in for the result. */
  async #rehearse(task: Worked, call: Call): Promise<void> {
    const { plan } = task;
    for (const { object, step } of plan?.members ?? []) {
      if (step?.type === 'write') await this.#take(asStored(object), step, call);
    }
    task.after = plan?.after ?? task.after;
  }

  #callFor(phase: Step['type']): Call {
    const { call, shouldStop, sizesUntil = Infinity } = this.#options;
    const beforeSending = (): void => {
      call.beforeSending?.();
      if (shouldStop?.() || (phase === 'write' && Date.now() >= sizesUntil)) throw new Stopped();
      if (this.#unanswered.length >= MOST_UNANSWERED) throw this.#unanswered[0];
    };
    return {
      ...call,
      beforeSending,
      priority: phase === 'tidy' && call.priority !== 'urgent' ? 'background' : call.priority,
    };
  }
}

function isResultOf(step: Step, object: Stored): boolean {
  const label = object.labels[HELD_LABEL];
  return step.type === 'write' ? label === formatLedger(object, step.ledger).label : step.last && label === undefined;
}

function replaceMember(group: Group, old: Stored, updated: Stored | undefined): Group {
  return group.scaler === old ? { ...group, scaler: updated } : { ...group, workload: updated };
}
