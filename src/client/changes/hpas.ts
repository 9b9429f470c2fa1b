import type { DeletedHpa, HpaDescription, HpaSearch } from '../../domain/changes/hpa.ts';
import type { DeleteHpaInput, FindHpasInput, HpaRef } from '../../domain/changes/input.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { markdownText, truncate } from '../../domain/text.ts';
import type { Workflows } from '../support/workflows.ts';

/** Reads and deletes HPAs. `Changes` resizes them. */
export class Hpas {
  readonly #workflows: Workflows;

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  describe(input: HpaRef): Promise<HpaDescription> {
    return this.#workflows.run({
      type: 'describeHpa',
      id: 'describe',
      input,
      summary: `Describe the HPA ${shown(input.name)}`,
    });
  }

  find(input: FindHpasInput): Promise<HpaSearch> {
    return this.#workflows.run({ type: 'findHpas', id: 'find', input, summary: `Find the HPA ${shown(input.query)}` });
  }

  delete(input: DeleteHpaInput): Promise<DeletedHpa> {
    return this.#workflows.run({
      type: 'deleteHpa',
      id: 'delete',
      input,
      summary: `Delete the HPA ${shown(input.name)}${input.dryRun ? ' (dry run)' : ''}`,
      details: requestDetails(input),
    });
  }
}

function shown(text: string): string {
  return markdownText(truncate(String(text), 80));
}
