import type * as z from 'zod';
import { KubetideError } from './errors.ts';
import { isLabelKey, isLabelValue } from './names.ts';
import { textAcceptedBy } from './validate.ts';

/** `a=b` is `in` with one value, and `a!=b` is `notin` with one. */
interface Requirement {
  key: string;
  operator: 'in' | 'notin' | 'exists' | 'absent';
  values: readonly string[];
}

/** A Kubernetes label selector: every requirement must hold. */
export type Selector = readonly Requirement[];

const MAX_LENGTH = 4096;
const PRESENCE = /^(!?)\s*([^\s!=()]+)$/;
const EQUALITY = /^([^\s!=()]+)\s*(==?|!=)\s*([^\s!=()]*)$/;
const MEMBERSHIP = /^([^\s!=()]+)\s+(in|notin)\s*\(([^()]*)\)$/i;

/** Refuses an empty selector, which would match everything. */
export function parseSelector(text: string): Selector {
  if (text.length > MAX_LENGTH) throw invalid(`a label selector has at most ${MAX_LENGTH} characters`);
  if (text.trim() === '') throw invalid('the label selector is empty');
  return text.split(/,(?![^()]*\))/).map((part) => parseRequirement(part.trim()));
}

function parseRequirement(text: string): Requirement {
  const presence = PRESENCE.exec(text);
  if (presence) return requirement(presence[2], presence[1] ? 'absent' : 'exists', []);
  const equality = EQUALITY.exec(text);
  if (equality) return requirement(equality[1], equality[2] === '!=' ? 'notin' : 'in', [equality[3] ?? '']);
  const [, key, operator, list] = MEMBERSHIP.exec(text) ?? [];
  if (list === undefined) {
    throw invalid(`${JSON.stringify(text)} is not a label selector such as app=web, tier in (a,b) or !keep-awake`);
  }
  const values = list.split(',').map((value) => value.trim());
  return requirement(key, operator?.toLowerCase() === 'in' ? 'in' : 'notin', values);
}

function requirement(key: string | undefined, operator: Requirement['operator'], values: string[]): Requirement {
  if (key === undefined || !isLabelKey(key)) throw invalid(`${JSON.stringify(key)} is not a label key`);
  const bad = values.find((value) => !isLabelValue(value));
  if (bad !== undefined) throw invalid(`${JSON.stringify(bad)} is not a label value`);
  return { key, operator, values };
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}

export function matchesSelector(selector: Selector, labels: Readonly<Record<string, string>> = {}): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (operator === 'exists' || operator === 'absent') return (value !== undefined) === (operator === 'exists');
    return (value !== undefined && values.includes(value)) === (operator === 'in');
  });
}

/** The selector as the API server takes it. */
export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).join(',');
}

function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === 'exists') return key;
  if (operator === 'absent') return `!${key}`;
  if (values.length === 1) return `${key}${operator === 'in' ? '=' : '!='}${values[0]}`;
  return `${key} ${operator} (${values.join(',')})`;
}

export const selectorSchema: z.ZodString = textAcceptedBy(parseSelector, MAX_LENGTH);
