import type { PodTemplate } from './objects.ts';
import type { Wanted } from './ids.ts';
import { AGENT_LABEL, ID_ANNOTATION, INSTANCE_LABEL } from './names.ts';

const MAX_NAME_LENGTH = 253;

/** The pod of one id, as Perper's KUDO operator would name and label it. */
export function podFor(template: PodTemplate, agent: string, { id, hash }: Wanted[number]): object {
  const { kind, name, uid, labels, annotations, spec } = template;
  const own = [
    { name: 'X_PERPER_AGENT', value: agent },
    { name: 'X_PERPER_INSTANCE', value: escapedForKubelet(id) },
  ];
  // They come first, so that the template's variables can refer to them.
  const withVariables = (container: PodTemplate['spec']['containers'][number]): object => ({
    ...container,
    env: [...own, ...(container.env ?? []).filter((variable) => !own.some((one) => one.name === variable.name))],
  });
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${name.slice(0, MAX_NAME_LENGTH - hash.length - 1).replace(/\.$/, '')}-${hash}`,
      labels: { ...labels, [AGENT_LABEL]: agent, [INSTANCE_LABEL]: hash },
      annotations: { ...annotations, [ID_ANNOTATION]: id },
      ownerReferences: [{ apiVersion: 'v1', kind, name, uid, controller: true }],
    },
    spec: {
      ...spec,
      containers: spec.containers.map(withVariables),
      initContainers: spec.initContainers?.map(withVariables),
    },
  };
}

/** The kubelet expands `$(NAME)` in a variable's value, and reads `$$` as `$`. */
function escapedForKubelet(value: string): string {
  return value.replace(/\$(?=[$(])/g, () => '$$');
}
