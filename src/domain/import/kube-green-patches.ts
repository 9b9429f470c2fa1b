// kube-green sleeps further kinds with a JSON Patch for each. A patch that does what the kind's own sleep does is a target.
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { sleepFieldsOf, type KindEntry } from '../kinds/entry.ts';
import { entryOf, qualified } from './kinds.ts';
import { refuse, scalarText } from './source.ts';

export const patchSchema = z.object({
  target: z.object({ group: scalarText.default(''), kind: scalarText }),
  patch: z.string().max(10_000).default(''),
});

const operationsSchema = z
  .array(z.object({ op: z.enum(['add', 'replace']), path: z.string(), value: z.unknown() }))
  .min(1);

interface Write {
  path: string;
  value: unknown;
}

/** An undescribed kind is scaled through its `/scale`. */
const SCALABLE: KindEntry = { kind: '', size: { path: '/spec/replicas' } };
const NODE_SELECTOR = '/spec/template/spec/nodeSelector/';

/** The patch's kind, as a target writes it. Throws unless a policy's sleep of that kind does all that the patch does. */
export function kindSleptBy({ target: { group, kind }, patch }: z.output<typeof patchSchema>): string {
  const entry = entryOf(kind, group) ?? SCALABLE;
  if (entry.refused !== undefined) refuse(`its patch of ${kind} has no counterpart: ${entry.refused}`);
  const writes = writesOf(patch);
  const other = writes.find((write) => !isPartOfSleep(write, entry));
  if (writes.length > 0 && other === undefined) return qualified(kind, group);
  const cause = other === undefined ? 'it is no list of add and replace operations' : `no sleep sets ${other.path} so`;
  return refuse(
    `its patch of ${kind} has no counterpart: ${cause}. If that is how it sleeps, describe the kind with --kinds`,
  );
}

function writesOf(patch: string): Write[] {
  const document = parseDocument(patch);
  // An alias could make the patch endless.
  const parsed: unknown = document.errors.length > 0 || patch.includes('*') ? undefined : document.toJS();
  return (operationsSchema.safeParse(parsed).data ?? []).flatMap(leavesOf);
}

/** A patch adds a whole map where the object may lack it. */
function leavesOf({ path, value }: Write): Write[] {
  if (typeof value !== 'object' || value === null) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]: [string, unknown]) =>
    leavesOf({ path: `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`, value: inner }),
  );
}

function isPartOfSleep({ path, value }: Write, entry: KindEntry): boolean {
  const fields = sleepFieldsOf(entry);
  if (fields.some((field) => field.path === path && String(field.value) === String(value))) return true;
  // Any key that no node has does for a DaemonSet.
  if (path.startsWith(NODE_SELECTOR)) return fields.some((field) => field.path.startsWith(NODE_SELECTOR));
  return value === 0 && [entry.size, entry.bounds?.min, entry.bounds?.max].some((field) => field?.path === path);
}
