// A cluster with kubetide's resources, and people who have real rights in it. It is not the shared one, where every
// other file's worker would follow the resources too.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { writePrivate } from '../../src/sandbox/certificates.ts';
import { type ControlPlaneOptions, startControlPlane } from '../../src/sandbox/control-plane.ts';
import { Admin, type Manifest } from '../../src/sandbox/kubernetes/admin.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { isolatedEnv } from '../../src/sandbox/process/server.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../src/sandbox/programs/find.ts';
import { readersOf } from './holds.ts';
import { deployment } from './manifests.ts';
import { newFolder, uniqueName } from './sandbox.ts';
import type { useWorker } from './worker.ts';

const RBAC = 'rbac.authorization.k8s.io';

const resource = (kind: string, namespace: string | undefined, name: string, spec: object) => ({
  apiVersion: 'kubetide.dev/v1',
  kind,
  metadata: namespace === undefined ? { name } : { namespace, name },
  spec,
});

export const scalingPolicy = (name: string, targets: object[], windows: object[], spec: object = {}) =>
  resource('ScalingPolicy', undefined, name, { timeZone: 'UTC', targets, windows, ...spec });
export const namespacedPolicy = (namespace: string, name: string, windows: object[], spec: object = {}) =>
  resource('NamespacedScalingPolicy', namespace, name, { timeZone: 'UTC', windows, ...spec });
export const resize = (namespace: string, name: string, spec: object) =>
  resource('Resize', namespace, name, { targets: [{ kind: 'Deployment', name: 'web' }], ...spec });
export const wake = (namespace: string, name: string, spec: object) => resource('Wake', namespace, name, spec);

/** What a worker needs for workloads. The role kubetide-controller has the rest. */
const WORKLOAD_RULES = [
  {
    apiGroups: ['apps', 'autoscaling', 'batch', 'example.com'],
    resources: ['*'],
    verbs: ['get', 'list', 'watch', 'patch', 'delete'],
  },
  { apiGroups: [''], resources: ['namespaces', 'pods'], verbs: ['list', 'watch'] },
];

export async function startResourceCluster(options: ControlPlaneOptions = {}) {
  const plane = await startControlPlane({ name: 'home', metrics: false, ...options });
  const { admin } = plane;
  const programs = await findPrograms(['kubectl']);
  const folder = newFolder();

  const kubectlAs =
    (kubeconfig: string) =>
    async (...args: string[]) =>
      (await promisify(execFile)(programs.kubectl, args, { env: { ...isolatedEnv(folder), KUBECONFIG: kubeconfig } }))
        .stdout;
  const kubectl = kubectlAs(plane.kubeconfig);

  /** A service account with these ClusterRoles and rules, in one namespace or in all. */
  async function newUser(name: string, namespace: string | undefined, roles: string[], rules: object[] = []) {
    const account = { kind: 'ServiceAccount', name, namespace: namespace ?? 'default' };
    const own = uniqueName(name);
    // Its own role is bound last, so a right in it shows that the authorizer has caught up.
    const marker = { apiGroups: ['example.com'], resources: ['markers'], verbs: ['mark'] };
    const rbac = (kind: string, metadata: object) => ({ apiVersion: `${RBAC}/v1`, kind, metadata });
    await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: account.namespace } });
    await admin.create({ ...rbac('ClusterRole', { name: own }), rules: [...rules, marker] });
    for (const role of [...roles, own]) {
      await admin.create({
        ...rbac(namespace ? 'RoleBinding' : 'ClusterRoleBinding', { name: uniqueName(name), namespace }),
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
        subjects: [account],
      });
    }
    const username = `system:serviceaccount:${account.namespace}:${name}`;
    await waitUntil(`${name} had its rights`, () =>
      may(username, { group: 'example.com', resource: 'markers', verb: 'mark', namespace }),
    );
    const path = `/api/v1/namespaces/${account.namespace}/serviceaccounts/${name}/token`;
    const access = { ...plane, token: (await admin.request('POST', path, { spec: {} })).status.token };
    const kubeconfig = writePrivate(folder, own, kubeconfigFor(access));
    return { name: username, access, api: new Admin(access), kubeconfig, kubectl: kubectlAs(kubeconfig) };
  }

  async function may(user: string, resourceAttributes: object) {
    const review = { spec: { user, resourceAttributes } };
    return (await admin.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed;
  }

  /** As the docs say, with the files of deploy/resources that are named, or all. */
  async function install(...files: string[]) {
    const paths = files.length === 0 ? ['deploy/resources'] : files.map((file) => `deploy/resources/${file}`);
    await kubectl('apply', '--server-side', ...paths.flatMap((path) => ['-f', path]));
    await waitUntil('the kinds were served', () => admin.list({ apiVersion: 'kubetide.dev/v1', kind: 'Wake' }));
    // A resource has verified names only if it is clearly newer than the admission policy.
    await delay(2000);
  }

  /** A namespace with the Deployment `web`, and Alice, who may edit there. */
  async function newTeam({ replicas = 2, prefix = 'team' } = {}) {
    const namespace = uniqueName(prefix);
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const web = deployment({ namespace, name: 'web', replicas });
    const [alice] = await Promise.all([newUser('alice', namespace, ['edit']), admin.create(web)]);
    await waitUntil('the roles were aggregated', () =>
      may(alice.name, { group: 'kubetide.dev', resource: 'resizes', verb: 'create', namespace }),
    );
    return { namespace, web, alice };
  }

  const status = (object: Manifest) => async () => (await admin.get(object)).status;
  const condition = (object: Manifest, type: string) => async () => {
    const { metadata, status } = await admin.get(object);
    return status.observedGeneration === metadata.generation
      ? status.conditions.find((one) => one.type === type)
      : undefined;
  };
  return {
    ...readersOf(admin),
    plane,
    admin,
    kubectl,
    install,
    newUser,
    newTeam,
    newWorker: () => newUser(uniqueName('worker'), undefined, ['kubetide-controller'], WORKLOAD_RULES),
    status,
    condition,
    /** The reason of Ready, once the status is about the present spec. */
    phase: (object: Manifest) => async () => (await condition(object, 'Ready')())?.reason,
    /** `REASON: message` while it is Stalled. */
    stalled: (object: Manifest) => async () => {
      const found = await condition(object, 'Stalled')();
      return found && `${found.reason}: ${found.message}`;
    },
  };
}

export type ResourceCluster = Awaited<ReturnType<typeof startResourceCluster>>;
export type Install = ReturnType<typeof useWorker>;
