// Whether the API server checks the names in Resizes and Wakes.
import type { V1ValidatingAdmissionPolicy, V1ValidatingAdmissionPolicyBinding } from '@kubernetes/client-node';
import * as z from 'zod';
import { SECOND } from '../../domain/duration.ts';
import { isFailure } from '../../domain/errors.ts';
import { ADMISSION_POLICY } from '../../domain/resources/names.ts';
import type { Admission } from '../../domain/resources/verified.ts';
import { schemaOf } from '../../domain/wire.ts';
import type { Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';

/** A creation time is cut to the second, and an API server takes up to a second to load a policy. */
const LOADING_TIME = 2 * SECOND;

const metadata = z.object({
  creationTimestamp: z.string(),
  generation: z.int().optional(),
  managedFields: z.array(z.object({ time: z.string().optional() })).optional(),
});

type Metadata = z.output<typeof metadata>;

const createdAt = ({ creationTimestamp }: Metadata): number => Date.parse(creationTimestamp);

/** A binding that has been edited may have let anything through before that. */
function lastEditedAt(object: Metadata): number {
  const writes = object.generation === 1 ? [] : (object.managedFields ?? []);
  return Math.max(createdAt(object), ...writes.flatMap(({ time }) => (time === undefined ? [] : Date.parse(time))));
}

const policySchema = schemaOf<V1ValidatingAdmissionPolicy>()(
  z.object({ metadata, spec: z.object({ failurePolicy: z.literal('Fail') }) }),
);

/** One that only warns, or that exempts anything, vouches for no name. */
const everything = z.object({ matchLabels: z.never().optional(), matchExpressions: z.never().optional() }).optional();
const bindingSchema = schemaOf<V1ValidatingAdmissionPolicyBinding>()(
  z.object({
    metadata,
    spec: z.object({
      policyName: z.literal(ADMISSION_POLICY),
      validationActions: z.array(z.string()).refine((actions) => actions.includes('Deny')),
      matchResources: z
        .object({
          namespaceSelector: everything,
          objectSelector: everything,
          resourceRules: z.never().optional(),
          excludeResourceRules: z.never().optional(),
        })
        .optional(),
    }),
  }),
);

/** Each gives the instant from which the object has been in force, or Infinity. */
function viewOf(
  kind: string,
  plural: string,
  schema: z.ZodType<{ metadata: Metadata }>,
  sinceOf: (object: Metadata) => number,
): View<number> {
  return {
    resource: { apiVersion: 'admissionregistration.k8s.io/v1', kind, plural },
    fieldSelector: `metadata.name=${ADMISSION_POLICY}`,
    project: (object) => {
      const sound = schema.safeParse(object).data;
      return sound === undefined ? Infinity : sinceOf(sound.metadata) + LOADING_TIME;
    },
  };
}

const VIEWS = [
  viewOf('ValidatingAdmissionPolicy', 'validatingadmissionpolicies', policySchema, createdAt),
  viewOf('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings', bindingSchema, lastEditedAt),
];

export async function readAdmission(cluster: Cluster, call: Call): Promise<Admission> {
  const admission = await admissionOf(async ({ resource, project }) =>
    project(await cluster.api.get({ resource, name: ADMISSION_POLICY }, call)),
  );
  if (admission.flaw !== 'missing') return admission;
  const isServed = (await cluster.discovery.all()).some(({ plural }) => plural === 'validatingadmissionpolicies');
  return isServed ? admission : { flaw: 'unserved' };
}

/** The instant from which new resources have verified names. None while the admission policy is not in force. */
export async function watchVerifiedSince(observer: Observer): Promise<number | undefined> {
  return (await admissionOf((view) => observer.get(view, undefined, ADMISSION_POLICY))).since;
}

async function admissionOf(read: (view: View<number>) => Promise<number | undefined>): Promise<Admission> {
  try {
    const times = (await Promise.all(VIEWS.map(read))).flatMap((time) => time ?? []);
    if (times.length < VIEWS.length) return { flaw: 'missing' };
    return times.includes(Infinity) ? { flaw: 'weakened' } : { since: Math.max(...times) };
  } catch (error) {
    if (isFailure(error, 'NotFound')) return { flaw: 'missing' };
    if (isFailure(error, 'Forbidden')) return { flaw: 'unreadable' };
    throw error;
  }
}
