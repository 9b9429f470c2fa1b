// A held object is read by the fields that its hold was placed on, whatever the worker's entry says by now.
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { countSchema } from '../size.ts';
import type { EntryFields } from './entry.ts';
import { sizeFieldsOf, type OwnValue, type SizeFields } from './fields.ts';
import { entryFieldsSchema } from './schema.ts';

/** What a ledger needs in order to restore its object with no entry at hand. */
export interface EntryRecord {
  fields: EntryFields;
  own: Record<string, OwnValue>;
  /** As it was before the sleep, which a status then no longer tells. */
  podsEach?: number;
}

const recordSchema = z.object({
  fields: z.unknown(),
  own: z.record(
    z.string(),
    z.object({ value: z.union([z.string(), z.number(), z.boolean()]).optional(), absentFrom: countSchema.optional() }),
  ),
  podsEach: countSchema.optional(),
});

const compiled = new LRUCache<string, SizeFields>({ max: 1000 });

/** Undefined for a record that no entry could have given. */
export function parseRecord(value: unknown): { fields: SizeFields; record: EntryRecord } | undefined {
  const record = recordSchema.safeParse(value).data;
  const fields = record && compile(record.fields);
  return record && fields && { fields, record: { ...record, fields: fields.entry } };
}

function compile(recorded: unknown): SizeFields | undefined {
  const key = JSON.stringify(recorded ?? null);
  if (compiled.has(key)) return compiled.get(key);
  const entry = entryFieldsSchema.safeParse(recorded).data;
  const fields = entry && sizeFieldsOf(entry);
  compiled.set(key, fields);
  return fields;
}

/** Whether both write the same fields in the same way. */
export function writesAlike(a: SizeFields, b: SizeFields): boolean {
  const written = ({ places }: SizeFields): string =>
    JSON.stringify(places.flat().map((place) => [place.field, place.pointer, place.switch, place.default === 0]));
  return a === b || written(a) === written(b);
}
