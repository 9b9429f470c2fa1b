import type { Check } from '../../domain/doctor/check.ts';
import { KubetideError } from '../../domain/errors.ts';
import { namesCheck, resourcesCheck, unlistedCheck } from '../../domain/resources/checks.ts';
import { RESOURCE_KINDS } from '../../domain/resources/names.ts';
import { parseResource } from '../../domain/resources/resource.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { readAdmission } from './admission.ts';
import { collectionOf } from './objects.ts';
import { servesResources } from './requests.ts';

/** For `doctor`. A cluster without the definitions has nothing to check. */
export async function checkResources(cluster: Cluster, call: Call): Promise<Check[]> {
  try {
    if (!(await servesResources(cluster, call))) return [];
    const lists = RESOURCE_KINDS.map((kind) => cluster.api.list(collectionOf(kind, undefined), parseResource, call));
    const resources = (await Promise.all(lists)).flatMap(({ items }) => items);
    return [resourcesCheck(resources, Date.now()), namesCheck(await readAdmission(cluster, call), resources)];
  } catch (error) {
    if (error instanceof KubetideError) return [unlistedCheck(error.message)];
    throw error;
  }
}
