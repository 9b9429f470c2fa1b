// All that happened in one round, in order, and the part of it that explains one object.
import type { Version } from './witness.ts';

export class Journal {
  readonly lines: string[] = [];
  readonly #general = new Set<string>();

  /** `isGeneral` marks what may have befallen any object, such as the death of a worker. */
  note(text: string, isGeneral = false) {
    const line = `${new Date().toISOString()} ${text}`;
    this.lines.push(line);
    if (isGeneral) this.#general.add(line);
  }

  /** A version in which nothing of interest changed is left out, and so is a ledger that stayed the same. */
  saw(before: Version | undefined, after: Version) {
    if (before !== undefined && describe(before) === describe(after) && before.ledger === after.ledger) return;
    const ledger = before?.ledger === after.ledger ? '' : `\n    ledger: ${after.ledger ?? 'none'}`;
    const gap = after.followsGap ? ' (versions may be missing before it)' : '';
    this.note(`${after.key}: version ${after.resourceVersion}${gap} ${describe(after)}${ledger}`);
  }

  logged(worker: string, log: string) {
    for (const line of log.split('\n')) if (line !== '') this.lines.push(`${worker} logged: ${line}`);
  }

  /** The general lines, and those that mention one of these objects or workflows. */
  about(objects: string[], workflows: string[]) {
    const isOfWorkflow = (line: string) => workflows.some((id) => line.includes(`Z ${id}: `));
    return this.lines.filter(
      (line) => this.#general.has(line) || isOfWorkflow(line) || objects.some((name) => line.includes(name)),
    );
  }
}

function describe({ size, scales, pods, label, traces, sizeOwners, isGone }: Version) {
  return [
    isGone && 'deleted',
    JSON.stringify(size),
    scales && `scales ${scales}`,
    pods && `${pods.ready} Ready`,
    `owned by ${sizeOwners.join(' and ') || 'nobody'}`,
    label === undefined ? traces.join(', ') : `label ${label}`,
  ]
    .filter(Boolean)
    .join(', ');
}
