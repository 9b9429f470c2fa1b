import { setTimeout as delay } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import { backOff } from '../../domain/back-off.ts';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { isFailure, KubetideError, messageOf } from '../../domain/errors.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
import type { ChangeRun } from '../../domain/resources/change.ts';
import { describeResource, type ResourceRef } from '../../domain/resources/names.ts';
import { isChange, isFollowedFrom, workflowIdOf, type OwnResource } from '../../domain/resources/resource.ts';
import type { Observer } from '../../kube/client/observer.ts';
import { toLocalTime } from '../../kube/clock.ts';
import { readResource } from '../../kube/resources/objects.ts';
import { reconcileChange } from './change.ts';
import { podsRecheckAt } from './pods.ts';
import { reconcilePolicy } from './policy.ts';
import { LastAnswer, type RoundResult, type Scene } from './round.ts';
import { endWorkflow } from './workflows.ts';

interface Sight {
  resource: OwnResource;
  isOverQuota: boolean;
  isVerified: boolean;
}

/** Works on one resource, a round at a time, until it and its workflows are gone. */
export class Follower {
  readonly ref: ResourceRef;
  readonly #scene: Scene;
  readonly #turn: LimitFunction;
  readonly #policy = new LastAnswer<PolicyStatus | undefined>();
  readonly #change = new LastAnswer<ChangeRun>();
  #sight?: Sight;
  /** The resource's running workflows, each with its memo once it has been listed. */
  #workflows = new Map<string, string | undefined>();
  #wake = (): void => undefined;

  constructor(ref: ResourceRef, scene: Scene, turn: LimitFunction) {
    this.ref = ref;
    this.#scene = scene;
    this.#turn = turn;
  }

  see(sight: Sight | undefined): void {
    const earlier = this.#sight;
    this.#sight = sight;
    if ((['resource', 'isOverQuota', 'isVerified'] as const).some((key) => sight?.[key] !== earlier?.[key]))
      this.#wake();
  }

  seeWorkflows(listed: ReadonlyMap<string, string>): void {
    const known = this.#workflows;
    if (listed.size === known.size && [...listed].every(([id, memo]) => known.get(id) === memo)) return;
    // The list lags, so one that it lacks may have only just started.
    this.#workflows = new Map([...known, ...listed]);
    this.#policy.forget();
    this.#change.forget();
    this.#wake();
  }

  /** `onDone` is called at the moment when it stops listening. */
  async run(onDone: () => void): Promise<void> {
    const { cluster, signal, log } = this.#scene;
    // Whoever made this follower is about to tell it what it has seen.
    await Promise.resolve();
    for (let failures = 0; !signal.aborted && (this.#sight !== undefined || this.#workflows.size > 0);) {
      const over = new AbortController();
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const stop = (): void => over.abort();
      signal.addEventListener('abort', stop);
      try {
        await cluster.observe(over.signal, async (observer) => {
          const { recheckAt, rest } = await this.#turn(() => this.#round(observer));
          failures = 0;
          if (this.#sight === undefined && this.#workflows.size === 0) return;
          const rested = delay(rest, undefined, { signal: over.signal });
          await Promise.race([woken, Promise.all([observer.nextChange(toLocalTime(recheckAt)), rested])]);
        });
      } catch (error) {
        if (signal.aborted) break;
        // The resource has changed or gone under a write, and its watch is about to say so.
        const isOvertaken = isFailure(error, 'Conflict') || isFailure(error, 'NotFound');
        if (failures === (isOvertaken ? 3 : 0))
          log.warn('A resource is not in line', { resource: describeResource(this.ref), cause: messageOf(error) });
        const longest = error instanceof KubetideError && !error.retryable ? 5 * MINUTE : 10 * SECOND;
        const pause = delay(backOff({ first: 250, longest }, failures++), undefined, { signal: over.signal });
        await Promise.race([woken, pause]).catch(() => undefined);
      } finally {
        signal.removeEventListener('abort', stop);
        over.abort();
      }
    }
    onDone();
  }

  /** `rest` keeps a resource whose targets never stop changing to a small share of the worker's time. */
  async #round(observer: Observer): Promise<{ recheckAt: number; rest: number }> {
    this.#scene.signal.throwIfAborted();
    const started = performance.now();
    const { running, isProgressing, recheckAt, error } = await this.#reconcile(observer);
    if (running !== undefined && !this.#workflows.has(running)) this.#workflows.set(running, undefined);
    if (!isProgressing) await this.#endOthers(running, error !== undefined);
    if (error !== undefined) throw error;
    return {
      recheckAt: Math.min(recheckAt, podsRecheckAt(this.#sight?.resource)),
      rest: isProgressing ? 0 : Math.min(2 * SECOND, 50 + 5 * (performance.now() - started)),
    };
  }

  #reconcile(observer: Observer): Promise<RoundResult> | RoundResult {
    if (this.#sight === undefined || !this.#isFollowed(this.#sight.resource))
      return { isProgressing: false, recheckAt: Infinity };
    const { resource, ...facts } = this.#sight;
    const round = { ...this.#scene, ...facts, observer };
    return isChange(resource)
      ? reconcileChange(resource, round, this.#change)
      : reconcilePolicy(resource, round, this.#policy);
  }

  /** Ends the workflows that the resource does not want. The API server itself has the last word on that. */
  async #endOthers(running: string | undefined, isUnsure: boolean): Promise<void> {
    const { cluster, client, signal } = this.#scene;
    const others = [...this.#workflows.keys()].filter((id) => id !== running);
    if (others.length === 0) return;
    const resource = await readResource(cluster, this.ref, { signal });
    const isThere = resource !== undefined && this.#isFollowed(resource);
    for (const id of others) {
      const isWanted = isThere && id === workflowIdOf(resource, cluster.context);
      if (!isWanted) await endWorkflow(client, id, `its ${this.ref.kind} was ${isThere ? 'edited' : 'deleted'}`);
      if (!isWanted || !isUnsure) this.#workflows.delete(id);
    }
  }

  #isFollowed(resource: OwnResource): boolean {
    const { cluster, clusters, settings } = this.#scene;
    return isFollowedFrom(cluster.context, resource, clusters.directory(), settings.hub);
  }
}
