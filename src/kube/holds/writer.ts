import { isDeepStrictEqual } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { interleaveByNamespace } from '../../domain/holds/batch.ts';
import type { PassMemory } from '../../domain/holds/claim.ts';
import { eventFor } from '../../domain/holds/events.ts';
import { groupKey } from '../../domain/holds/group.ts';
import { formatLedger } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import { isConfirmed, partnerToConfirm } from '../../domain/holds/partner.ts';
import { afterLostRace, afterStep, needs, nextStep, type TaskProgress } from '../../domain/holds/progress.ts';
import { nameOf } from '../../domain/holds/scalable.ts';
import type { Step } from '../../domain/holds/step.ts';
import { dig } from '../../domain/kinds/path.ts';
import type { Api, Call, JsonPatch } from '../client/api.ts';
import { isNewer } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import { ApiError, hasStatus, Unreachable } from '../client/errors.ts';
import { writeScale } from '../client/scale.ts';
import { heldKindsOf } from './held-kinds.ts';
import { addedPaths, tidyPatch, writePatch } from './patches.ts';
import { scrubReplicaSets } from './replica-sets.ts';
import { addressOf, withSizes } from './source.ts';
import { asStored, toStored, type Stored } from './stored.ts';
import { now } from '../clock.ts';

export interface WriterOptions {
  /** Writes that are on their way are never aborted, so that what they did is known. */
  call: Omit<Call, 'signal'>;
  /** Once it holds, nothing more is sent. */
  shouldStop?: () => boolean;
  /** From then on, `write` sends nothing more. */
  sizesUntil?: number;
  /** Ends the message of each Event: who asked, and why. */
  cause: string;
}

/** A task that waits its turn holds its patch, ready to send, in memory. */
const MOST_OPEN = 1000;
/** After this many requests in a row get no answer, the rest fail without trying. */
const MOST_UNANSWERED = 16;

/**
 * How a patch can turn out. `raced`: kubetide wrote to the object first, for another owner, who has thereby made progress.
 * `changed`: someone else did. `unanswered`: it did not land. `refused`: it failed although the object is as it was.
 */
type PatchOutcome = 'taken' | 'raced' | 'changed' | 'unanswered' | 'refused';

/** How often each outcome is followed by another patch for the same task. */
const TRIES: Readonly<Record<PatchOutcome, number>> = {
  taken: 16,
  raced: 1000,
  changed: 12,
  unanswered: 2,
  refused: 1,
};

/** By group. Tasks that have lost a race to one another go on one at a time, so that each then needs one more try. */
const queues = new Map<string, LimitFunction>();

class Stopped extends Error {}

/** Takes the steps of tasks, each as a guarded patch. A failed guard reads the object again and plans anew. */
export class Writer {
  readonly #cluster: Cluster;
  readonly #options: WriterOptions;
  readonly #newest = new Map<string, PassMemory['written'][number]>();
  readonly #released: Stored[] = [];
  #unanswered: Unreachable[] = [];

  constructor(cluster: Cluster, options: WriterOptions) {
    this.#cluster = cluster;
    this.#options = options;
  }

  /** The newest write to each kind. */
  get written(): PassMemory['written'] {
    return [...this.#newest.values()];
  }

  /** Sets the sizes, in the order given, and returns how far each task came. */
  write(tasks: readonly TaskProgress[], onEach?: () => void): Promise<TaskProgress[]> {
    return pLimit(MOST_OPEN).map(tasks, (task) => this.#settle(task, 'write').finally(onEach));
  }

  /** Hands field ownership back, and removes what the last release leaves. It follows all sizes, being less pressing. */
  async tidy(tasks: readonly TaskProgress[]): Promise<TaskProgress[]> {
    if (this.#options.call.dryRun) return [...tasks];
    const due = interleaveByNamespace(tasks.filter(needs('tidy')));
    const tidied = new Map(
      await pLimit(MOST_OPEN).map(due, async (task) => [task, await this.#settle(task, 'tidy')] as const),
    );
    await scrubReplicaSets(this.#cluster, this.#released.splice(0), this.#callFor('tidy'));
    return tasks.map((task) => tidied.get(task) ?? task);
  }

  async #settle(start: TaskProgress, phase: Step['type'], isQueued: boolean = false): Promise<TaskProgress> {
    const call = this.#callFor(phase);
    const counts = { taken: 0, raced: 0, changed: 0, unanswered: 0, refused: 0 };
    let task = start;
    try {
      if (call.dryRun) return await this.#rehearse(task, call);
      for (let next = nextStep(task, phase); next !== undefined; next = nextStep(task, phase)) {
        const { outcome, error, ...result } = await this.#patch(task, asStored(next.object), next.step, call);
        task = result.task;
        if (outcome === 'raced' && !isQueued)
          return await inTurn(groupKey(task.group), () => this.#settle(result.task, phase, true));
        if (++counts[outcome] <= TRIES[outcome]) continue;
        if (outcome === 'unanswered' || outcome === 'refused') throw error;
        throw new KubetideError('Conflict', `${nameOf(next.object)} keeps changing under the write`, {
          retryable: true,
        });
      }
      return { ...task, written: 'yes' };
    } catch (error) {
      if (error instanceof Stopped) return { ...task, postponed: true };
      if (!(error instanceof KubetideError)) throw error;
      if (error instanceof Unreachable) this.#unanswered.push(error);
      return { ...task, error };
    }
  }

  async #patch(
    task: TaskProgress,
    object: Stored,
    step: Step,
    call: Call,
  ): Promise<{ task: TaskProgress; outcome: PatchOutcome; error?: unknown }> {
    const partner = partnerToConfirm(task.group, object, step);
    if (partner !== undefined) {
      const fresh = await this.#reread(asStored(partner), call);
      if (!isConfirmed(object, partner, fresh))
        return { task: afterLostRace(task, partner, fresh, now()), outcome: 'changed' };
    }
    try {
      return { task: this.#taken(task, object, step, await this.#send(object, step, call)), outcome: 'taken' };
    } catch (error) {
      const isStale = error instanceof ApiError && (error.failedGuard || error.status === 409 || error.status === 404);
      if (!isStale && !isFailure(error, 'Unavailable')) throw error;
      const fresh = await this.#reread(object, call);
      this.#unanswered = [];
      // The write may have landed although its reply was lost.
      if (fresh !== undefined && isResultOf(step, object, fresh))
        return { task: this.#taken(task, object, step, fresh), outcome: 'taken' };
      const outcome = isStale ? whyStale(object, fresh, error) : 'unanswered';
      return { task: afterLostRace(task, object, fresh, now()), outcome, error };
    }
  }

  #taken(task: TaskProgress, object: Stored, step: Step, fresh: Stored): TaskProgress {
    this.#unanswered = [];
    if (step.type === 'tidy' && step.last) this.#released.push(object);
    if (step.type === 'write') heldKindsOf(this.#cluster).note(object.layout.kind);
    const event = step.type === 'write' ? eventFor(object, step.ledger, this.#options.cause) : undefined;
    if (event !== undefined) {
      const version = this.#newest.get(`${object.apiVersion} ${object.kind}`)?.version ?? '';
      this.#cluster.events.record({ ...event, object, key: `${version} ${event.message}`, isLogged: true });
    }
    return afterStep(task, object, step, fresh, now());
  }

  async #send(object: Stored, step: Step, call: Call): Promise<Stored> {
    const { api } = this.#cluster;
    const added = step.type === 'write' ? addedPaths(object, step.ledger) : [];
    const send = (patch: JsonPatch): Promise<unknown> =>
      added.length === 0 ? api.patch(addressOf(object), patch, call) : patchStrictly(api, object, patch, added, call);
    if (step.type === 'tidy')
      return this.#accept(object, await send(tidyPatch(object, step.managers, step.last)), call);

    const { replicas = 1 } = step.ledger.written;
    if (object.layout.resourceVersion === undefined || replicas === object.values.replicas)
      return this.#accept(object, await send(writePatch(object, step.ledger)), call);

    // Only /scale can set this size, so the ledger first says from what to what.
    const recorded = await send(writePatch(object, { ...step.ledger, from: object.values }));
    const resourceVersion = call.dryRun ? undefined : String(dig(recorded, 'metadata', 'resourceVersion'));
    await writeScale(api, addressOf(object), { replicas, resourceVersion }, call);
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
  async #rehearse(task: TaskProgress, call: Call): Promise<TaskProgress> {
    for (const { object, step } of task.plan?.members ?? []) {
      if (step?.type === 'write') await this.#send(asStored(object), step, call);
    }
    return { ...task, after: task.plan?.after ?? task.after };
  }

  #callFor(phase: Step['type']): Call {
    const { call, shouldStop, sizesUntil = Infinity } = this.#options;
    const beforeSending = (): void => {
      call.beforeSending?.();
      if (shouldStop?.() || (phase === 'write' && now() >= sizesUntil)) throw new Stopped();
      if (this.#unanswered.length >= MOST_UNANSWERED) throw this.#unanswered[0];
    };
    return {
      ...call,
      beforeSending,
      priority: phase === 'tidy' && call.priority !== 'urgent' ? 'background' : call.priority,
    };
  }
}

/** By default the API server drops a field that the kind does not have, and reports success. */
async function patchStrictly(
  api: Api,
  object: Stored,
  patch: JsonPatch,
  added: string[],
  call: Call,
): Promise<unknown> {
  try {
    return await api.patch(addressOf(object), patch, { ...call, query: { fieldValidation: 'Strict' } });
  } catch (error) {
    // The server's own message quotes the whole object before it names the field.
    if (!hasStatus(error, 422) || !error.message.includes('patch: Invalid value')) throw error;
    throw new KubetideError('InvalidInput', `${object.kind} takes no ${added.join(' or ')}, which its entry sets`);
  }
}

function isResultOf(step: Step, object: Stored, fresh: Stored): boolean {
  const label = fresh.labels[HELD_LABEL];
  return step.type === 'write' ? label === formatLedger(object, step.ledger).label : step.last && label === undefined;
}

function whyStale(object: Stored, fresh: Stored | undefined, error: unknown): PatchOutcome {
  if (fresh === undefined) return 'changed';
  if (fresh.labels[HELD_LABEL] !== object.labels[HELD_LABEL]) return 'raced';
  if (isDeepStrictEqual(fresh, object)) return hasStatus(error, 409) ? 'changed' : 'refused';
  return 'changed';
}

async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const queue = queues.get(key) ?? pLimit(1);
  queues.set(key, queue);
  return queue(work).finally(() => queue.pendingCount === 0 && queues.delete(key));
}
