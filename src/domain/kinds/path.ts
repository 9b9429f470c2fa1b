import { KubetideError } from '../errors.ts';

/** A key, or the entry of a list whose `key` is `name`. */
export type PathStep = string | { key: string; name: string };

const MOST_STEPS = 16;

/** Reads a JSON Pointer in which a step such as `groupName=workers` finds a list entry. Throws `InvalidInput`. */
export function parsePath(text: string): PathStep[] {
  if (!text.startsWith('/')) throw invalid('must be a JSON Pointer, such as /spec/replicas');
  if (/~(?![01])/.test(text)) throw invalid('has a stray "~": in a key, write "/" as ~1 and "~" as ~0');
  const steps = text.slice(1).split('/');
  if (steps.length > MOST_STEPS) throw invalid(`must have at most ${MOST_STEPS} steps`);
  return steps.map((escaped) => {
    const step = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
    if (/^$|\s|[*[\]]/.test(step)) throw invalid('has a step that is empty, or has a space, a bracket or a "*"');
    if (/^(\d+|-)$/.test(step)) throw invalid('must find a list entry as KEY=NAME, because positions change');
    const [, key, name] = /^([^=]+)=(.+)$/.exec(step) ?? [];
    return key === undefined || name === undefined ? step : { key, name };
  });
}

/** The same, for a field that kubetide is to write. */
export function parseWritablePath(text: string): PathStep[] {
  const steps = parsePath(text);
  const [root, map, key] = steps;
  if (root === 'status') throw invalid('must not lead into status, which belongs to the controller');
  if (typeof steps.at(-1) !== 'string') throw invalid('must end at a field, not at a list entry');
  if (root === 'spec' && typeof map === 'string') return steps;
  if (root !== 'metadata' || (map !== 'annotations' && map !== 'labels') || typeof key !== 'string')
    throw invalid('must lead into /spec, /metadata/annotations or /metadata/labels');
  if (key === 'kubetide.dev' || key.startsWith('kubetide.dev/'))
    throw invalid('must not lead into kubetide.dev/, where the ledger is');
  if (steps.length > 3) throw invalid('must end at the key: write a "/" in it as ~1');
  return steps;
}

/** Annotations and labels hold only text. */
export function holdsText(steps: readonly PathStep[]): boolean {
  return steps.at(-3) === 'metadata' && (steps.at(-2) === 'annotations' || steps.at(-2) === 'labels');
}

/** The value at a path, if the path exists. */
export function dig(root: unknown, ...path: readonly PathStep[]): unknown {
  let value = root;
  for (const step of path) {
    const key = keyFor(value, step);
    if (key === undefined || typeof value !== 'object' || value === null || !Object.hasOwn(value, key))
      return undefined;
    value = Reflect.get(value, key);
  }
  return value ?? undefined;
}

/** The key or the position that a step stands for. Undefined for a list entry that is not there. */
export function keyFor(parent: unknown, step: PathStep): string | undefined {
  if (typeof step === 'string') return step;
  const index = Array.isArray(parent) ? parent.findIndex((entry) => dig(entry, step.key) === step.name) : -1;
  return index < 0 ? undefined : String(index);
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}
