// A stand-in for KUDO: its Instance kind, a real admission webhook on loopback that gives its answers, and a plan
// that a test runs by hand. The webhook sees only the namespaces that `newNamespace` makes.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { AGENT, agentPod } from './agents.ts';
import { admin, installCrd, newNamespace, uniqueName } from './sandbox.ts';
import { startWebhook, type Verdict } from './webhook.ts';

const KIND = { apiVersion: 'kudo.dev/v1beta1', kind: 'Instance' };

const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'instances.kudo.dev' },
  spec: {
    group: 'kudo.dev',
    scope: 'Namespaced',
    names: { kind: 'Instance', plural: 'instances' },
    versions: [
      {
        name: 'v1beta1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

export interface Instance {
  metadata: { name: string; namespace: string; generation: number; labels: Record<string, string> };
  spec: { parameters?: Record<string, string>; planExecution?: { planName?: string; uid?: string } };
}

/** KUDO puts its text in `reason`. */
export type Answer = { code: number; reason: string } | 'unreachable';

export const instanceAt = (namespace: string, name: string) => ({ ...KIND, metadata: { namespace, name } });

export async function startKudo() {
  const name = uniqueName('kudo');
  const answers = new Map<string, () => Answer | undefined>();
  const attempts = new Map<string, number>();

  function review(old: Instance, { spec, metadata }: Instance): Verdict {
    if (isDeepStrictEqual(old.spec.parameters, spec.parameters)) return [];
    const key = `${metadata.namespace}/${metadata.name}`;
    attempts.set(key, (attempts.get(key) ?? 0) + 1);
    const refusal = (text: string) => ({ code: 403, reason: `failed to update Instance ${key}: ${text}` });
    const active = old.spec.planExecution?.planName;
    if (active && !spec.planExecution?.planName) return refusal(`cancelling currently scheduled plan '${active}'`);
    if (active && active !== 'deploy') {
      return refusal(`plan '${active}' is scheduled (or running) and an update would trigger a different plan`);
    }
    const value = { planName: 'deploy', uid: randomUUID() };
    return answers.get(key)?.() ?? [{ op: 'add', path: '/spec/planExecution', value }];
  }

  const names = { kind: 'OperatorVersion', plural: 'operatorversions' };
  await installCrd(CRD);
  await installCrd({ ...CRD, metadata: { name: 'operatorversions.kudo.dev' }, spec: { ...CRD.spec, names } });
  const close = await startWebhook<Instance>({
    name: 'instance-admission.kudo.dev',
    namespaceLabels: { kudo: name },
    rule: { apiGroups: ['kudo.dev'], apiVersions: ['v1beta1'], resources: ['instances'], operations: ['UPDATE'] },
    review: ({ oldObject, object }) => review(oldObject, object),
  });

  const kudo = {
    newNamespace: () => newNamespace({ labels: { kudo: name } }),
    create: (
      namespace: string,
      instance: string,
      agent: string,
      spec: Instance['spec'] & Record<string, unknown> = {},
    ) => admin.create({ ...KIND, metadata: { namespace, name: instance, labels: { [AGENT]: agent } }, spec }),
    get: async (namespace: string, instance: string) =>
      (await admin.get(instanceAt(namespace, instance))) as unknown as Instance,
    /** The ids in `origInstances`. */
    idsOf: async (namespace: string, instance: string): Promise<string[]> =>
      parse((await kudo.get(namespace, instance)).spec.parameters?.origInstances ?? '[]'),
    /** Decides each later change of the Instance's parameters; undefined lets it through. */
    answer: (namespace: string, instance: string, decide: () => Answer | undefined) =>
      answers.set(`${namespace}/${instance}`, decide),
    /** How many changes of its parameters the webhook was asked about. */
    attempts: (namespace: string, instance: string) => attempts.get(`${namespace}/${instance}`) ?? 0,

    /** As KUDO's controller: makes the pods that are missing, prunes none, and ends the scheduled plan. */
    async runPlan(
      namespace: string,
      instance: string,
      outcome = { status: 'COMPLETE', message: '' },
      { makesPods = true } = {},
    ) {
      const { spec, metadata } = await kudo.get(namespace, instance);
      const { planName = '', uid } = spec.planExecution ?? {};
      if (planName === '') throw new Error('no plan is scheduled');
      for (const hash of makesPods ? parse(spec.parameters!.instances!) : []) {
        await admin.apply(agentPod(namespace, metadata.labels[AGENT]!, hash, { instance }));
      }
      const planStatus = { [planName]: { ...outcome, uid, lastUpdatedTimestamp: new Date().toISOString() } };
      await admin.patch(instanceAt(namespace, instance), { status: { planStatus } }, { subresource: 'status' });
      await admin.patch(instanceAt(namespace, instance), { spec: { planExecution: { planName: '' } } });
    },

    close,
  };

  const probe = await kudo.create(await kudo.newNamespace(), 'probe', 'probe');
  await waitUntil('the webhook was in force', async () => {
    await admin.patch(probe, { spec: { parameters: { probe: randomUUID() } } });
    return attempts.size > 0;
  });
  return kudo;
}

export type Kudo = Awaited<ReturnType<typeof startKudo>>;
