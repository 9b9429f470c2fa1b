// The shared sandbox, as an end-to-end file sees it. Files run side by side, so each keeps to namespaces of its own.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inject } from 'vitest';
import { writePrivate } from '../../src/sandbox/certificates.ts';
import { Admin, type Manifest } from '../../src/sandbox/kubernetes/admin.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { isolatedEnv } from '../../src/sandbox/process/server.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../src/sandbox/programs/find.ts';
import { createTemporalNamespace } from '../../src/sandbox/temporal.ts';

export const sandbox = inject('sandbox');
export const admin = new Admin(sandbox.cluster);

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

/** An empty folder, removed with the sandbox. */
export const newFolder = () => mkdtempSync(join(sandbox.scratch, 'test-'));

const namespacesMade: string[] = [];

/** The HPA controller visits every HPA each second, so those of finished files would slow all later ones down. */
export async function deleteLeftoverHpas() {
  for (const namespace of namespacesMade.splice(0))
    await admin.request('DELETE', `/apis/autoscaling/v2/namespaces/${namespace}/horizontalpodautoscalers`);
}

export async function newNamespace(metadata: { labels?: object; annotations?: object } = {}, client = admin) {
  const name = uniqueName('test');
  await client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } });
  if (client === admin) namespacesMade.push(name);
  return name;
}

export async function newTemporalNamespace() {
  const name = uniqueName('test');
  await createTemporalNamespace(sandbox.temporal.httpUrl, name);
  return name;
}

interface CrdSpec {
  group: string;
  names: { kind: string };
  versions: Array<{ name: string; served: boolean }>;
}

/** Applies a CustomResourceDefinition, and waits until its kind is served. */
export async function installCrd(crd: Manifest & { spec: CrdSpec }, client = admin) {
  await client.apply(crd);
  const { group, names, versions } = crd.spec;
  const { name: version } = versions.find(({ served }) => served)!;
  await waitUntil(`${names.kind} was served`, () =>
    client.list({ apiVersion: `${group}/${version}`, kind: names.kind }),
  );
}

/** Each resolves with the standard output, and rejects with the standard error in its message. */
export const kubectl = (...args: string[]) => run('kubectl', args);
export const helm = (...args: string[]) => run('helm', args);
export const temporalCli = (...args: string[]) => run('temporal', args);

async function run(name: 'kubectl' | 'helm' | 'temporal', args: string[]) {
  const programs = await findPrograms([name]);
  const env = { ...isolatedEnv(sandbox.scratch), ...sandbox.env };
  const { stdout } = await promisify(execFile)(programs[name], args, { env, maxBuffer: 2 ** 28 });
  return stdout;
}

/** A new service account with the rules in one namespace, or everywhere; they are in force when this resolves. */
export async function newServiceAccount(rules: object[], { namespace }: { namespace?: string } = {}) {
  const name = uniqueName('account');
  const account = { name, namespace: namespace ?? 'default' };
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name, namespace } };
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  // A rule of its own shows when the authorizer has caught up.
  const marker = { group: 'sandbox.kubetide.dev', resource: 'markers', verb: 'get', namespace };
  const markerRule = { apiGroups: [marker.group], resources: [marker.resource], verbs: [marker.verb] };

  await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
  await admin.create({ ...rbac, kind, rules: [...rules, markerRule] });
  await admin.create({
    ...rbac,
    kind: `${kind}Binding`,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  await waitUntil(`${name} had its rights`, async () => {
    const review = await admin.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      spec: { user: `system:serviceaccount:${account.namespace}:${name}`, resourceAttributes: marker },
    });
    return (review as { status: { allowed: boolean } }).status.allowed;
  });

  const token = await tokenFor(account);
  const kubeconfig = writePrivate(newFolder(), 'kubeconfig', kubeconfigFor({ ...sandbox.cluster, token }));
  return { ...account, token, kubeconfig };
}

export async function tokenFor({ namespace, name }: { namespace: string; name: string }): Promise<string> {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const request = await admin.request('POST', path, { spec: {} });
  return (request as { status: { token: string } }).status.token;
}
