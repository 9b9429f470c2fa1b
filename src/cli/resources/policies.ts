// A resource is the truth for its policy, so the commands that would change that policy give the kubectl command instead.
import type { Kubetide } from '../../client/kubetide.ts';
import { isFailure, KubetideError, unlessNotFound } from '../../domain/errors.ts';
import { policyId } from '../../domain/policies/state.ts';
import {
  describeResource,
  kubectlArguments,
  PAUSED_ANNOTATION,
  resourceOfWorkflow,
} from '../../domain/resources/names.ts';
import type { ResourceRef } from '../../domain/resources/names.ts';
import { isPausedByResource } from '../../domain/resources/policy.ts';
import { warn } from '../support/output.ts';

type Verb = 'pause' | 'resume' | 'delete';

const KUBECTL: Readonly<Record<Verb, (resource: string) => string>> = {
  pause: (resource) => `kubectl annotate ${resource} ${PAUSED_ANNOTATION}="REASON"`,
  resume: (resource) => `kubectl annotate ${resource} ${PAUSED_ANNOTATION}-`,
  delete: (resource) => `kubectl delete ${resource}`,
};

export function kubectlTo(verb: Verb, ref: ResourceRef): string {
  return KUBECTL[verb](kubectlArguments(ref));
}

/** Throws if the policy of this name belongs to a resource. */
export function refuseResourcePolicy(verb: Verb, name: string): void {
  const ref = resourceOfWorkflow(policyId(name));
  if (ref !== undefined) throw refusal(verb, [ref]);
}

/** A resource's policy may be resumed only from a pause that was sent through Temporal, which kubectl cannot end. */
export async function checkResumable({ policies }: Kubetide, name: string): Promise<void> {
  if (resourceOfWorkflow(policyId(name)) === undefined) return;
  const paused = (await policies.status(name).catch(unlessNotFound))?.paused;
  if (paused === undefined || isPausedByResource(paused)) refuseResourcePolicy('resume', name);
}

/** For `catch`. Where no policy has the name but a resource does, it is the resource that was meant. */
export async function blameNamesake(kubetide: Kubetide, verb: Verb, name: string, error: unknown): Promise<never> {
  const namesakes = isFailure(error, 'NotFound') ? await resourcesNamed(kubetide, [name]) : [];
  throw namesakes.length === 0 ? error : refusal(verb, namesakes);
}

/** A new policy never replaces a resource's, which whoever applies a file of the same name may not expect. */
export async function warnOfNamesakes(kubetide: Kubetide, names: readonly string[]): Promise<void> {
  for (const ref of names.length === 0 ? [] : await resourcesNamed(kubetide, names)) {
    if (ref.kind !== 'ScalingPolicy') continue;
    warn(
      `policy/${ref.name} runs beside the ${describeResource(ref)} in ${ref.context}. To change that one: kubectl apply -f FILE`,
    );
  }
}

type Placed = ResourceRef & { context: string };

async function resourcesNamed({ workflows }: Kubetide, names: readonly string[]): Promise<Placed[]> {
  const refs = (await workflows.running('scalingPolicy')).flatMap((id) => resourceOfWorkflow(id) ?? []);
  return refs.filter(({ name }) => names.includes(name));
}

function refusal(verb: Verb, refs: readonly Placed[]): KubetideError {
  const lines = refs
    .slice(0, 10)
    .flatMap((ref) => [
      `the ${describeResource(ref)} in ${ref.context} is a Kubernetes resource. To ${verb} it:`,
      `  ${kubectlTo(verb, ref)}`,
    ]);
  const suspend = verb === 'resume' ? ['If its spec has suspend: true, take that out too.'] : [];
  return new KubetideError('Forbidden', [...lines, ...suspend].join('\n'));
}
