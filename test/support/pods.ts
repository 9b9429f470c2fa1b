// The sandbox has no container runtime. This runs one pod of a Deployment as a process, as far as kubetide can tell:
// with its arguments, its variables, its Secrets as files and its service account's token.
import { mkdirSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { writePrivate } from '../../src/sandbox/certificates.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { newFolder } from './sandbox.ts';
import { spawnCli } from './worker.ts';

/** Resolves once the pod's own probes pass. */
export async function runPod(cluster: ControlPlane, namespace: string, deployment: string) {
  const get = (path: string) => cluster.admin.request('GET', path);
  const secret = async (name: string) => (await get(`/api/v1/namespaces/${namespace}/secrets/${name}`)).data;
  const pod = (await get(`/apis/apps/v1/namespaces/${namespace}/deployments/${deployment}`)).spec.template.spec;
  const [container] = pod.containers;

  const root = newFolder();
  const relocated = (text: string) => text.replaceAll('/etc/kubetide/', `${root}/etc/kubetide/`);
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const { secretName } = pod.volumes.find((volume) => volume.name === name).secret;
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [key, data] of Object.entries<string>(await secret(secretName)))
      writePrivate(join(root, mountPath), key, atob(data));
  }

  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.serviceAccountName}`;
  const { token } = (await cluster.admin.request('POST', `${account}/token`, { spec: {} })).status;
  const env = { KUBECONFIG: writePrivate(root, 'kubeconfig', kubeconfigFor({ ...cluster, token })) };
  for (const { name, value, valueFrom } of container.env ?? []) {
    const from = valueFrom?.secretKeyRef;
    env[name] = from ? atob((await secret(from.name))[from.key]) : relocated(value);
  }

  const { child, exited, log } = spawnCli(env, container.args.map(relocated));
  const probes = [container.startupProbe, container.livenessProbe, container.readinessProbe];
  const passes = async () => (await Promise.all(probes.map((one) => probe(container, one)))).every(Boolean);
  await waitUntil(`${deployment} was ready`, () => child.exitCode !== null || passes());
  if (child.exitCode !== null) throw new Error(`${deployment} exited:\n${log()}`);
  return { env, log, kill: () => (child.kill('SIGKILL'), exited) };
}

export function probe({ ports }, { httpGet: { path, port: name, scheme } }) {
  const port = ports.find((one) => one.name === name).containerPort;
  // A kubelet does not check the certificate either.
  const options = { host: '127.0.0.1', port, path, rejectUnauthorized: false, agent: false };
  return new Promise<boolean>((resolve) => {
    const request = (scheme === 'HTTPS' ? https : http).get(options, (response) =>
      resolve(response.resume().statusCode === 200),
    );
    request.on('error', () => resolve(false));
  });
}
