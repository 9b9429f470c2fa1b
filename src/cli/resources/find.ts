// Finds the Resize or the Wake that the user means.
import * as z from 'zod';
import { KubetideError } from '../../domain/errors.ts';
import { describeResource, resourceOfWorkflow, type ResourceRef } from '../../domain/resources/names.ts';
import { isChange, type ChangeResource } from '../../domain/resources/resource.ts';
import { wellKnownKind } from '../../domain/resources/target-kinds.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { readResource } from '../../kube/resources/objects.ts';
import { listPermitted } from '../../kube/resources/requests.ts';
import { ANY_KIND } from './plan.ts';
import { shortName } from './report.ts';

const namedTargets = z.array(z.object({ kind: z.string().default(''), name: z.string().optional() }));

/** `resize/NAME` or `wake/NAME`, as kubectl spells them, or the id of such a resource's workflow. */
export function changeNamed(text: string, namespace: string): ResourceRef | undefined {
  const [, kind, name] = /^(resize|wake)s?(?:\.kubetide\.dev)?\/([^/]+)$/i.exec(text) ?? [];
  if (kind === undefined || name === undefined)
    return text.startsWith('policy/') ? undefined : resourceOfWorkflow(text);
  return { kind: kind.toLowerCase() === 'wake' ? 'Wake' : 'Resize', namespace, name };
}

export async function readChange(cluster: Cluster, ref: ResourceRef): Promise<ChangeResource> {
  const resource = await readResource(cluster, ref, {});
  if (resource !== undefined && isChange(resource)) return resource;
  throw new KubetideError('NotFound', `there is no ${describeResource(ref)}. "kubetide status" lists those that run.`);
}

/** `text` names the resource, or the KIND/NAME of an object that only one resource holds. */
export async function findChange(
  cluster: Cluster,
  text: string,
  namespace: string,
): Promise<{ found: ChangeResource; object?: string }> {
  const ref = changeNamed(text, namespace);
  if (ref !== undefined) return { found: await readChange(cluster, ref) };
  if (text.startsWith('policy/'))
    throw new KubetideError(
      'InvalidInput',
      `${text} is a policy, not a resize or a wake. Pause it, or wake its targets.`,
    );

  const object = await objectNamed(cluster, text);
  const holding = (await listPermitted(cluster, ['Resize', 'Wake'], namespace))
    .filter(isChange)
    .filter((resource) => resource.status.finished === undefined && objectsOf(resource).flat().includes(object));
  const [only, ...others] = holding;
  if (only === undefined)
    throw new KubetideError(
      'NotFound',
      `no Resize or Wake in ${namespace} lists ${text}. "kubetide status" shows those that run.`,
    );
  if (others.length === 0) return { found: only, object };
  throw new KubetideError(
    'Ambiguous',
    `${text} has several holds. Name one of them: ${holding.map(shortName).join(', ')}`,
  );
}

/** `Kind/name`, as a status has it. */
async function objectNamed({ discovery }: Cluster, text: string): Promise<string> {
  const [kind, name, ...rest] = text.split('/');
  if (!kind || !name || rest.length > 0)
    throw new KubetideError(
      'NotFound',
      `${text} is no Resize or Wake. One that was started in Temporal needs --via temporal.`,
    );
  return `${(wellKnownKind(kind) ?? (await discovery.resolve(kind, undefined, ANY_KIND))[0])?.kind}/${name}`;
}

export function othersOf(resource: ChangeResource, object: string): string[] {
  return objectsOf(resource).flatMap((names) => (names.includes(object) ? [] : names.slice(0, 1)));
}

/** Those that its status lists, each with its partner, or else those that its spec names. */
function objectsOf({ status: { lastAction }, spec }: ChangeResource): string[][] {
  if (lastAction === undefined) {
    const named = namedTargets.safeParse(spec['targets']).data ?? [];
    return named.map(({ kind, name }) => [`${wellKnownKind(kind)?.kind ?? kind}/${name}`]);
  }
  return lastAction.targets
    .filter(({ outcome }) => outcome !== 'skipped' && outcome !== 'overridden')
    .map(({ kind, name, partner }) => [`${kind}/${name}`, ...(partner ? [partner] : [])]);
}
