import type { V1Scale } from '@kubernetes/client-node';
import * as z from 'zod';
import { validate } from '../../domain/validate.ts';
import { schemaOf, type Wire } from '../../domain/wire.ts';
import type { Api, Call } from './api.ts';
import type { Address } from './resource.ts';

/** What a workload's `/scale` subresource says. */
export interface Scale {
  replicas: number;
  /** The label selector of its pods. A custom resource may have none. */
  selector: string | undefined;
  resourceVersion: string;
}

// At zero, the API server leaves `replicas` out.
const scaleSchema = schemaOf<V1Scale>()(
  z.object({
    metadata: z.object({ resourceVersion: z.string() }),
    spec: z.object({ replicas: z.int().default(0) }).prefault({}),
    status: z.object({ selector: z.string().optional() }).prefault({}),
  }),
);

export async function readScale(api: Api, workload: Address, call: Call = {}): Promise<Scale> {
  const { metadata, spec, status } = validate(scaleSchema, await api.get({ ...workload, subresource: 'scale' }, call));
  return { replicas: spec.replicas, selector: status.selector || undefined, resourceVersion: metadata.resourceVersion };
}

/** With a `resourceVersion`, this fails with a 409 if the workload has changed since. */
export async function writeScale(
  api: Api,
  workload: Address,
  { replicas, resourceVersion }: { replicas: number; resourceVersion?: string },
  call: Call = {},
): Promise<void> {
  // A merge patch is the only kind that custom resources take as well.
  const patch: Wire<V1Scale> = { metadata: { resourceVersion }, spec: { replicas } };
  await api.patch({ ...workload, subresource: 'scale' }, patch, call);
}
