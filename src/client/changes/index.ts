import type { Attribution } from '../../domain/attribution.ts';
import type { ChangeResult, ChangeStatus, ChangeType } from '../../domain/changes/change.ts';
import type { Extension, ResizeHpaInput, ScaleTargetInput, WakeInput } from '../../domain/changes/input.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { markdownText, truncate } from '../../domain/text.ts';
import { uniqueId, type Workflows } from '../support/workflows.ts';
import {
  appliedUpdate,
  changeStatusQuery,
  extendUpdate,
  keepUpdate,
  revertUpdate,
} from '../../workflows/changes/messages.ts';

export interface StartOptions {
  /** The workflow's id, which is also the hold's. While one with this id runs, no second one starts. */
  id?: string;
}

type Input = ResizeHpaInput | ScaleTargetInput | WakeInput;

const ID_PREFIX: Readonly<Record<ChangeType, string>> = { resizeHpa: 'resize', scaleTarget: 'scale', wake: 'wake' };

export function newChangeId(type: ChangeType, { name, namespace }: Input): string {
  return uniqueId(`${ID_PREFIX[type]}/${truncate(name ?? (namespace || 'all'), 63).replace(/[^\w.-]/g, '')}`);
}

/** Resizes and wakes. Starting one returns once it is applied; it goes on to revert by itself. */
export class Changes {
  readonly #workflows: Workflows;

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  resizeHpa(input: ResizeHpaInput, options: StartOptions = {}): Promise<ChangeResult> {
    const bounds = (['min', 'max'] as const).flatMap((bound) =>
      input[bound] === undefined ? [] : `${bound} ${input[bound]}`,
    );
    return this.#start('resizeHpa', input, `Resize the HPA ${subjectOf(input)} to ${bounds.join(', ')}`, options);
  }

  scaleTarget(input: ScaleTargetInput, options: StartOptions = {}): Promise<ChangeResult> {
    return this.#start(
      'scaleTarget',
      input,
      `Scale ${subjectOf({ ...input, name: input.name ?? input.targetOfHpa })} to ${input.replicas}`,
      options,
    );
  }

  wake(input: WakeInput, options: StartOptions = {}): Promise<ChangeResult> {
    return this.#start('wake', input, `Wake ${subjectOf(input)}`, options);
  }

  /** @internal Starts the workflow of a Resize or a Wake resource. */
  startAs(id: string, type: ChangeType, input: WakeInput, summary: string): Promise<ChangeResult> {
    return this.#start(type, input, summary, { id });
  }

  extend(holdId: string, extension: Extension): Promise<ChangeResult> {
    return this.#workflows.update(holdId, extendUpdate, extension);
  }

  revert(holdId: string, who: Attribution = {}): Promise<ChangeResult> {
    return this.#workflows.update(holdId, revertUpdate, who);
  }

  /** Makes a resize permanent. */
  keep(holdId: string, who: Attribution = {}): Promise<ChangeResult> {
    return this.#workflows.update(holdId, keepUpdate, who);
  }

  status(holdId: string): Promise<ChangeStatus> {
    return this.#workflows.query(holdId, changeStatusQuery);
  }

  /** Waits until the hold has ended and the sizes are back. */
  ended(holdId: string): Promise<ChangeResult> {
    return this.#workflows.result(holdId);
  }

  /** The ids of the resizes and wakes that are running. */
  list(): Promise<string[]> {
    return this.#workflows.running(...Object.keys(ID_PREFIX));
  }

  #start(
    type: ChangeType,
    input: Input,
    what: string,
    { id = newChangeId(type, input) }: StartOptions,
  ): Promise<ChangeResult> {
    const summary = `${what}${periodOf(input)}${input.dryRun ? ' (dry run)' : ''}`;
    return this.#workflows.updateWithStart(
      { type, id, input, summary, details: requestDetails(input) },
      appliedUpdate,
      null,
      'withdraw',
    );
  }
}

function periodOf({ for: duration, until }: Input): string {
  if (duration !== undefined) return ` for ${markdownText(duration)}`;
  return until === undefined ? '' : ` until ${markdownText(until)}`;
}

function subjectOf({ namespace, name, selector }: Input): string {
  return markdownText(truncate([namespace || '*', name ?? selector].filter(Boolean).join('/'), 80));
}
