// The pod of one id, and its volume claims.
import type { V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import type { Wire } from '../wire.ts';
import type { Wanted } from './ids.ts';
import { settingsText } from './instance-settings.ts';
import { AGENT_LABEL, ANNOTATIONS, dnsLabelFor, INSTANCE_LABEL } from './names.ts';
import type { Container, PodTemplate } from './objects.ts';

const MAX_NAME_LENGTH = 253;

/** Named and labelled as by Perper's KUDO operator. */
export function podFor(template: PodTemplate, agent: string, { id, hash, settings }: Wanted[number]): Wire<V1Pod> {
  const { kind, name, uid, labels, annotations, spec, revision, keptVolumes = [] } = template;
  const variables = Object.entries({ X_PERPER_AGENT: agent, X_PERPER_INSTANCE: id, ...settings?.env });
  const own = variables.map(([key, value]) => ({ name: key, value: escapedForKubelet(value) }));
  // They come first, so that the template's variables can refer to them.
  const withVariables = (container: Container): Container => ({
    ...container,
    env: [...own, ...(container.env ?? []).filter((variable) => !own.some((one) => one.name === variable.name))],
  });
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${name.slice(0, MAX_NAME_LENGTH - hash.length - 1).replace(/\.$/, '')}-${hash}`,
      labels: { ...labels, ...settings?.labels, [AGENT_LABEL]: agent, [INSTANCE_LABEL]: hash },
      annotations: {
        ...annotations,
        [ANNOTATIONS.id]: id,
        [ANNOTATIONS.revision]: revision,
        [ANNOTATIONS.settings]: settingsText(settings),
      },
      ownerReferences: [{ apiVersion: 'v1', kind, name, uid, controller: true }],
    },
    spec: {
      ...spec,
      hostname: spec.hostname ?? (spec.subdomain && dnsLabelFor(id)),
      containers: spec.containers.map(withVariables),
      initContainers: spec.initContainers?.map(withVariables),
      volumes: spec.volumes?.map((volume) =>
        keptVolumes.includes(volume.name)
          ? { name: volume.name, persistentVolumeClaim: { claimName: claimName(volume.name, agent, hash) } }
          : volume,
      ),
    },
  };
}

/** They have no owner, so that they outlive the pod and the template. */
export function claimsFor(
  { spec, keptVolumes = [] }: PodTemplate,
  agent: string,
  { id, hash }: Wanted[number],
): Array<Wire<V1PersistentVolumeClaim> & { metadata: { name: string } }> {
  return (spec.volumes ?? []).flatMap(({ name, ephemeral }) => {
    const { metadata, spec: claim } = ephemeral?.volumeClaimTemplate ?? {};
    if (!keptVolumes.includes(name)) return [];
    const labels = { ...metadata?.labels, [AGENT_LABEL]: agent, [INSTANCE_LABEL]: hash };
    const annotations = { ...metadata?.annotations, [ANNOTATIONS.id]: id };
    return { metadata: { name: claimName(name, agent, hash), labels, annotations }, spec: claim };
  });
}

/** It does not hold the template's name, so that a template under a new name finds the same data. */
function claimName(volume: string, agent: string, hash: string): string {
  return `${volume}-${dnsLabelFor(agent)}-${hash}`;
}

/** The kubelet expands `$(NAME)` in a variable's value, and reads `$$` as `$`. */
function escapedForKubelet(value: string): string {
  return value.replace(/\$(?=[$(])/g, () => '$$');
}
