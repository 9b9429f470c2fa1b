import * as z from 'zod';
import { KubetideError } from '../errors.ts';
import { namespaceSchema, objectNameSchema } from '../names.ts';
import { InvalidFields, validate, type Problem } from '../validate.ts';
import { anyCase, anyCaseOf, overlay, pathAsWritten, valueAt, type JsonObject } from './any-case.ts';
import { AUTOSCALER_KIND, storageNamespace } from './record.ts';
import { sourceOf, specSchema, type AutoscalerSpec } from './spec.ts';
import { storedStatusSchema, timeSchema } from './status.ts';
import type { AutoscalerName } from './names.ts';

/** An autoscaler as a person wrote it, checked. */
export interface CheckedDocument extends AutoscalerName {
  spec: AutoscalerSpec;
  written: { metadata: JsonObject; spec: unknown; status: unknown };
  /** What BCS accepts, and is unlikely to be meant. */
  warnings: Problem[];
}

const MAX_BYTES = 64 * 1024;
const LONGEST_NAMESPACE = 63 - storageNamespace('').length;

/** A namespace that still fits once it has its prefix. */
export const autoscalerNamespaceSchema: z.ZodString = namespaceSchema.max(
  LONGEST_NAMESPACE,
  `must be at most ${LONGEST_NAMESPACE} characters`,
);

const strings = z.record(z.string(), z.string()).optional();
const headerSchema = anyCase({ kind: anyCaseOf([AUTOSCALER_KIND]) });
const documentSchema = anyCase(
  {
    apiVersion: anyCaseOf(['v4']).optional(),
    kind: z.unknown(),
    metadata: anyCase({
      name: objectNameSchema,
      namespace: autoscalerNamespaceSchema.optional(),
      creationTimestamp: timeSchema.optional(),
      labels: strings,
      annotations: strings,
    }),
    spec: specSchema(true),
    status: z.unknown().optional(),
  },
  true,
);

/** Throws `InvalidFields`, with paths in the document's own spelling. */
export function checkDocument(value: unknown, defaultNamespace?: string): CheckedDocument {
  const { metadata, spec, status } = validateAsWritten(value);
  if (JSON.stringify(value).length > MAX_BYTES) {
    throw new KubetideError('LimitExceeded', `an autoscaler is at most ${MAX_BYTES / 1024} KiB`);
  }
  const { name, namespace = defaultNamespace } = metadata;
  if (namespace === undefined) throw new InvalidFields([{ path: ['metadata', 'namespace'], message: 'is required' }]);
  const written = {
    metadata: overlay(valueAt(value, 'metadata'), { name, namespace }),
    spec: valueAt(value, 'spec'),
    status,
  };
  const warnings = warningsFor(spec, written.spec, namespace);
  return { namespace, name, spec, written, warnings: asWritten(value, warnings) };
}

function validateAsWritten(value: unknown): z.output<typeof documentSchema> {
  try {
    validate(headerSchema, value);
    return validate(documentSchema, value);
  } catch (error) {
    throw error instanceof InvalidFields ? new InvalidFields(asWritten(value, error.problems)) : error;
  }
}

function asWritten(value: unknown, problems: readonly Problem[]): Problem[] {
  return problems.map(({ path, message }) => ({ path: pathAsWritten(value, path), message }));
}

function warningsFor(spec: AutoscalerSpec, written: unknown, namespace: string): Problem[] {
  const { metrics, scaleTargetRef, behavior } = spec;
  const warnings = metrics.flatMap((metric, index): Problem[] =>
    sourceOf(metric, scaleTargetRef) === undefined
      ? [{ path: ['spec', 'metrics', index], message: 'nothing measures this, so it blocks every scale down' }]
      : [],
  );
  if (metrics.length === 0) warnings.push({ path: ['spec'], message: 'has no metrics, so only the bounds apply' });
  if (!Number(valueAt(written, 'maxInstance')))
    warnings.push({ path: ['spec'], message: 'has no maxInstance, so it is 2' });
  if (Number(valueAt(written, 'minInstance') ?? 1) === 0 && !behavior.scaleToZero) {
    const advice = scaleTargetRef.apiVersion === undefined ? '' : '; to scale to zero, set behavior.scaleToZero';
    warnings.push({ path: ['spec', 'minInstance'], message: `0 means 1${advice}` });
  }
  const targetNamespace = valueAt(valueAt(written, 'scaleTargetRef'), 'namespace');
  if (targetNamespace && targetNamespace !== namespace) {
    const message = `is ignored: the target is in the autoscaler's namespace, ${namespace}`;
    warnings.push({ path: ['spec', 'scaleTargetRef', 'namespace'], message });
  }
  return warnings;
}

/** What to store for a document. Of a stored one, the status and the metadata that it does not name stay. */
export function toStored({ written }: CheckedDocument, stored: JsonObject | undefined): JsonObject {
  const metadata = overlay(valueAt(stored, 'metadata'), written.metadata);
  const document = overlay(stored, { apiVersion: 'v4', kind: AUTOSCALER_KIND, metadata, spec: written.spec });
  if (stored !== undefined || written.status === undefined) return document;
  return { ...document, status: storedStatusSchema.parse(written.status) };
}
