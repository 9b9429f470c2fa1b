import { KubetideError } from '../errors.ts';
import { isLabelValue } from '../names.ts';
import { truncate } from '../text.ts';
import { faultOf } from './ids.ts';

/** One message of Fabric's stream, in this project's words. */
export interface Execution {
  agent: string;
  id: string;
  ended: boolean;
  endsSnapshot: boolean;
}

const MAX_AGENTS = 2000;
const MAX_EXECUTIONS = 200_000;

/** The instances that one connection to Fabric has told of. It has nothing to say until its snapshot has ended. */
export class Registry {
  readonly #ids = new Map<string, Set<string>>();
  readonly #unusable = new Set<string>();
  readonly #changed = new Set<string>();
  #size = 0;
  #isComplete = false;

  get isComplete(): boolean {
    return this.#isComplete;
  }

  apply(execution: Execution): void {
    if (execution.agent !== '') this.#note(execution);
    this.#isComplete ||= execution.endsSnapshot;
    if (this.#ids.size <= MAX_AGENTS && this.#size + this.#unusable.size <= MAX_EXECUTIONS) return;
    const message = `Fabric lists more than ${MAX_AGENTS} agents or ${MAX_EXECUTIONS} instances`;
    throw new KubetideError('LimitExceeded', message, { retryable: true });
  }

  /** The agents that have instances. */
  agents(): string[] {
    return [...this.#ids.keys()].toSorted();
  }

  has(agent: string): boolean {
    return this.#ids.has(agent);
  }

  hasChanged(agent: string): boolean {
    return this.#changed.has(agent);
  }

  idsOf(agent: string): string[] {
    return [...(this.#ids.get(agent) ?? [])];
  }

  /** Why some of what Fabric lists is left out. */
  unusable(): string[] {
    return [...this.#unusable];
  }

  /** The agents whose ids have changed since the last call, those that have lost their last one included. */
  takeChanged(): string[] {
    if (!this.#isComplete) return [];
    const changed = [...this.#changed];
    this.#changed.clear();
    return changed;
  }

  #note({ agent, id, ended }: Execution): void {
    const fault = isLabelValue(agent) ? faultOf(id) : 'its agent is not a label value';
    if (fault !== undefined) {
      const [shownId, shownAgent] = [id, agent].map((text) => JSON.stringify(truncate(text, 100)));
      const refusal = `id ${shownId} of agent ${shownAgent}: ${fault}`;
      if (ended) this.#unusable.delete(refusal);
      else this.#unusable.add(refusal);
      return;
    }
    const ids = this.#ids.get(agent) ?? new Set<string>();
    const before = ids.size;
    if (ended) ids.delete(id);
    else ids.add(id);
    if (ids.size === before) return;
    this.#size += ids.size - before;
    if (ids.size > 0) this.#ids.set(agent, ids);
    else this.#ids.delete(agent);
    this.#changed.add(agent);
  }
}
