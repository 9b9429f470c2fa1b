// The two parameters of a KUDO Instance, and the answers of KUDO's webhook.
import { parse } from 'yaml';
import type { Parameters } from './objects.ts';
import type { Wanted } from './ids.ts';

/** KUDO reads a parameter as YAML, which refuses or folds these characters unless they are escaped. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

const FINAL_REFUSALS = [
  'cancelling currently scheduled',
  'not allowed when an instance is being deleted',
  'failed to find parameter',
  'is immutable',
  'failed to validate parameters',
  'triggering multiple plans',
  'plan not defined in operatorversion',
  "couldn't find any plans",
];

export function parametersFor(wanted: Wanted): Parameters {
  const ids = JSON.stringify(wanted.map(({ id }) => id));
  return {
    instances: JSON.stringify(wanted.map(({ hash }) => hash)),
    origInstances: ids.replace(UNSAFE_IN_YAML, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`),
  };
}

/** Whether the parameters pair each wanted id with its hash, once, in any order and any spelling. */
export function holdsExactly(parameters: Partial<Parameters>, wanted: Wanted): boolean {
  const hashes = readList(parameters.instances);
  const ids = readList(parameters.origInstances);
  if (hashes?.length !== wanted.length || ids?.length !== wanted.length) return false;
  const written = new Map(ids.map((id, index) => [id, hashes[index]]));
  return wanted.every(({ id, hash }) => written.get(id) === hash);
}

export function unreadableParameters(parameters: Partial<Parameters>): string[] {
  return (['instances', 'origInstances'] as const).filter((name) => readList(parameters[name]) === undefined);
}

/**
 * The same list in other text. KUDO compares parameters as text, so this runs the plan that the parameter triggers,
 * which is what brings a lost pod back, and leaves `spec.planExecution` to KUDO.
 */
export function withOtherSpacing(list: string): string {
  return list.endsWith(' ') ? list.slice(0, -1) : `${list} `;
}

/** A JSON or YAML list of texts; an absent one is empty. Undefined if it is anything else. */
export function readList(text: string | undefined): string[] | undefined {
  if (text === undefined || /^\s*(null|~)?\s*$/.test(text)) return [];
  // The failsafe schema keeps a hash such as 1e10 or 007 as text.
  const asYaml = (): unknown => parse(text, { schema: 'failsafe', logLevel: 'error' });
  return textsOf(() => JSON.parse(text)) ?? textsOf(asYaml);
}

function textsOf(read: () => unknown): string[] | undefined {
  try {
    const value = read();
    return Array.isArray(value) && value.every((item) => typeof item === 'string') ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a 403 with this text stays the answer until the Instance or its OperatorVersion changes. Any other is worth retrying. */
export function isFinalRefusal(text: string): boolean {
  return FINAL_REFUSALS.some((refusal) => text.includes(refusal));
}
