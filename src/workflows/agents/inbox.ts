import { allHandlersFinished, condition, setHandler } from '@temporalio/workflow';
import {
  CHANGE_IS_KEPT,
  isFulfilledBy,
  parseChange,
  type InstancesResult,
  type SetChange,
  type Verb,
} from '../../domain/agents/change.ts';
import { KubetideError, type Failure } from '../../domain/errors.ts';
import { failureOf } from '../support/failures.ts';
import { onUpdate } from '../support/messages.ts';
import { AgentState } from './state.ts';
import { instancesSignals, instancesUpdates } from './messages.ts';
import { without } from '../../domain/agents/ids.ts';

/** Temporal admits ten open updates to a workflow. The oldest makes way, so that the newest set always gets in. */
const MOST_WAITING = 6;
const MOST_UNMATCHED = 100;
const RATE_LIMIT = 5000;

const DESCRIPTIONS = {
  set: 'Replaces the set: {"instances": ["a", "b"]}',
  add: 'Adds ids to the set: {"instances": ["c"]}',
  remove: 'Takes ids out of the set: {"instances": ["a"]}',
} as const;

/** The messages of an agent's workflow. Those that come before the agent is known wait for it, and keep their order. */
export class Inbox {
  #agent?: AgentState;
  #start?: (outcome: AgentState | Failure) => void;
  // A promise resumes those who wait in the order in which they came. A condition would let a latecomer go first.
  readonly #started = new Promise<AgentState | Failure>((resolve) => (this.#start = resolve));
  #waiting: SetChange[] = [];
  #isClosing = false;
  readonly #verbs = new Set<Verb>();

  constructor() {
    for (const verb of ['set', 'add', 'remove'] as const) {
      const description = DESCRIPTIONS[verb];
      onUpdate(instancesUpdates[verb], {
        description,
        rate: { count: RATE_LIMIT, period: 10_000 },
        check: (message) => {
          const change = parseChange(verb, message);
          this.#agent?.check(change);
        },
        handle: (message) => this.#answer(parseChange(verb, message)),
      });
      const onSignal = async (message: unknown): Promise<void> => {
        this.#verbs.add(verb);
        const agent = await this.#started;
        if (!(agent instanceof AgentState)) return;
        try {
          agent.accept(parseChange(verb, message), { verify: false });
        } catch (error) {
          const { type, message: cause } = failureOf(error);
          agent.warn({ type, message: `a ${verb}Instances signal was refused: ${cause}` });
          agent.show();
        }
      };
      setHandler(instancesSignals[verb], onSignal, { description });
    }
  }

  get isAwaited(): boolean {
    return this.#waiting.length > 0;
  }

  /** Whether there have been messages, and all of them were to remove ids. */
  get onlyRemoves(): boolean {
    return this.#verbs.size === 1 && this.#verbs.has('remove');
  }

  /** Resolves once the messages that came with the start have been applied, so that no pass is made for a stale set. */
  async open(agent: AgentState): Promise<void> {
    this.#agent = agent;
    this.#start?.(agent);
    await this.#started;
  }

  /** Answers every open update: with the failure of a start, or else with how far the work has come. */
  async close(failure?: Failure): Promise<void> {
    if (failure !== undefined) this.#start?.(failure);
    this.#isClosing = true;
    await condition(allHandlersFinished);
  }

  async #answer(change: SetChange): Promise<InstancesResult> {
    this.#verbs.add(change.verb);
    const agent = await this.#started;
    if (!(agent instanceof AgentState)) throw new KubetideError(agent.type, agent.message);
    const strangers = change.verb === 'remove' ? without(change.ids, agent.desired.ids) : [];
    const unmatched = strangers.length > 0 ? strangers.slice(0, MOST_UNMATCHED) : undefined;
    const { revision } = agent.accept(change, { verify: true });
    this.#waiting = [...this.#waiting, change].slice(-MOST_WAITING);
    const settled = (): AgentState['settled'] =>
      (agent.settled?.desired.revision ?? -1) >= revision ? agent.settled : undefined;
    const isOver = (): boolean => settled() !== undefined || this.#isClosing || !this.#waiting.includes(change);
    if (change.timeout === undefined) await condition(isOver);
    else if (change.timeout > 0) await condition(isOver, change.timeout, { summary: 'How long the caller waits' });
    this.#waiting = this.#waiting.filter((other) => other !== change);

    const { desired, failure } = settled() ?? { desired: agent.desired };
    const count = agent.desired.ids.length;
    if (!isFulfilledBy(desired.ids, change)) return { outcome: 'superseded', count, unmatched };
    if (failure !== undefined)
      throw new KubetideError(failure.type, `${failure.message.replace(/\.$/, '')}. ${CHANGE_IS_KEPT}`);
    if (settled() !== undefined) return { outcome: 'agreed', count, unmatched };
    return { outcome: 'pending', count, unmatched, problem: agent.condition().problem?.message };
  }
}
