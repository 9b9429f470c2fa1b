// One "helm install" with its own Temporal. Each of the chart's commands then runs from the built image, read-only and
// as the pod's user. Temporal's own image is stood in for by the same release of its binary.
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { type ControlPlane, startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { freePort } from '../../../src/sandbox/process/ports.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { buildImage, type Confinement, type Image, spawnInImage } from '../../support/image.ts';
import { deployment } from '../../support/manifests.ts';
import { probe } from '../../support/pods.ts';
import { scalingPolicy } from '../../support/resources.ts';
import { helm, newFolder, newNamespace } from '../../support/sandbox.ts';

const HOME = 'platform';

describe.runIf(process.getuid?.() === 0)('the image, as the chart runs it', () => {
  let cluster: ControlPlane;
  let image: Image;
  let uiPort: number;
  let pods: Record<'temporal' | 'worker' | 'metricsApi', Awaited<ReturnType<typeof startPod>>>;
  const running: Array<ReturnType<typeof spawnInImage>> = [];

  /** What a kubelet would give the pod: its user, variables, volumes, token, and a name for Temporal's Service. */
  async function confine(pod, container): Promise<Confinement> {
    const { runAsUser: uid, runAsGroup: gid } = pod.securityContext;
    const volume = (files: Record<string, string> = {}) => {
      const folder = newFolder();
      for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
      chownSync(folder, uid, gid);
      return folder;
    };
    const hosts = `127.0.0.1 localhost kubetide-temporal.${HOME}.svc\n`;
    const readOnly = { '/etc/hosts': join(volume({ hosts }), 'hosts') };
    if (container.name === 'temporal')
      readOnly['/usr/local/bin/temporal'] = (await findPrograms(['temporal'])).temporal;
    if (pod.automountServiceAccountToken !== false) {
      const path = `/api/v1/namespaces/${HOME}/serviceaccounts/${pod.serviceAccountName}/token`;
      const { token } = (await cluster.admin.request('POST', path, { spec: {} })).status;
      readOnly['/run/secrets/kubernetes.io/serviceaccount'] = volume({
        token,
        'ca.crt': cluster.caPem,
        namespace: HOME,
      });
    }
    const { hostname, port } = new URL(cluster.server);
    const own = Object.fromEntries((container.env ?? []).map(({ name, value }) => [name, value]));
    const writable = Object.fromEntries((container.volumeMounts ?? []).map(({ mountPath }) => [mountPath, volume()]));
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, ...own };
    return { uid, gid, env, readOnly, writable };
  }

  async function startPod(workload: string) {
    const pod = (await cluster.admin.get(`/apis/apps/v1/namespaces/${HOME}/${workload}`)).spec.template.spec;
    const [container] = pod.containers;
    expect(container.securityContext.readOnlyRootFilesystem).toBe(true);
    const confinement = await confine(pod, container);
    const exec = async (...command: string[]) => {
      const { exited, log } = spawnInImage(image, confinement, command);
      return { code: (await exited)[0], output: log() };
    };
    const passes = async (one) => (one.exec ? (await exec(...one.exec.command)).code === 0 : probe(container, one));
    const start = async () => {
      const command = [...(container.command ?? image.config.Entrypoint), ...container.args];
      const started = spawnInImage(image, confinement, command);
      running.push(started);
      for (const one of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
        await waitUntil(`${workload} was ready`, () => started.child.exitCode !== null || passes(one));
        if (started.child.exitCode !== null) throw new Error(`${workload} exited:\n${started.log()}`);
      }
      return started;
    };
    const first = await start();
    const restart = async () => (first.child.kill('SIGKILL'), await first.exited, start());
    return { exec, restart };
  }

  beforeAll(async () => {
    image = await buildImage();
    cluster = await startControlPlane({ controllers: false, kubelet: false });
    const [port, httpPort, apiPort] = [await freePort(), await freePort(), await freePort()];
    uiPort = await freePort();
    const values = {
      image: { repository: 'localhost/kubetide' },
      temporal: { namespace: 'capacity', bundled: { enabled: true, ip: '127.0.0.1', port, uiPort, retentionDays: 9 } },
      settings: { httpAddress: '127.0.0.1', httpPort },
      schedules: {
        enabled: true,
        installCrds: true,
        metricsApi: { port: apiPort, extraArgs: ['--address=127.0.0.1'] },
      },
    };
    const file = writePrivate(newFolder(), 'values.json', JSON.stringify(values));
    const where = ['-n', HOME, '--create-namespace', '--kubeconfig', cluster.kubeconfig];
    await helm('install', 'kubetide', 'deploy/helm/kubetide', '-f', file, ...where);
    const [temporal, worker, metricsApi] = await Promise.all(
      ['statefulsets/kubetide-temporal', 'deployments/kubetide', 'deployments/kubetide-metrics-api'].map(startPod),
    );
    pods = { temporal, worker, metricsApi };
  }, 900_000);

  afterAll(async () => {
    await Promise.all(running.map(({ child, exited }) => (child.kill('SIGKILL'), exited)));
    await cluster?.stop();
  });

  test('has a user who is not root, and can write nowhere', async () => {
    expect(image.config).toMatchObject({ User: '1000:1000', Entrypoint: ['kubetide'], Cmd: ['worker'] });
    const { output } = await pods.metricsApi.exec('sh', '-c', 'id -u; grep CapEff /proc/self/status; touch /tmp/file');
    expect(output).toMatch(/^1000\nCapEff:\s+0+\n.*Read-only file system/);
  });

  test('runs a policy from a resource, whose history outlives a crash of Temporal', async () => {
    const { admin } = cluster;
    const namespace = await newNamespace({}, admin);
    const web = await admin.create(deployment({ namespace, name: 'web', replicas: 2 }));
    const [from, until] = [-60_000, 3_600_000].map((offset) => new Date(Date.now() + offset).toISOString());
    const policy = await admin.create(
      scalingPolicy('sale', [{ namespace }], [{ name: 'sale', from, until, atLeast: 5 }]),
    );
    await expect.poll(() => admin.get(web)).toMatchObject({ spec: { replicas: 5 } });
    await expect.poll(() => admin.get(policy)).toMatchObject({ status: { workflowId: 'policy/sale@in-cluster' } });

    const ui = async (path: string) =>
      (await fetch(`http://127.0.0.1:${uiPort}/api/v1/namespaces/capacity${path}`)).json();
    const runId = async () => (await ui('/workflows/policy%2Fsale%40in-cluster')).workflowExecutionInfo.execution.runId;
    const before = await runId();
    await pods.temporal.restart();
    expect(await runId()).toBe(before);
    expect((await ui('')).config.workflowExecutionRetentionTtl).toBe(`${9 * 86_400}s`);
    await admin.delete(policy);
    await expect.poll(() => admin.get(web), { timeout: 60_000 }).toMatchObject({ spec: { replicas: 2 } });

    const direct = await pods.worker.exec(
      'kubetide',
      'scale',
      'deploy/web',
      '-n',
      namespace,
      '--replicas=0',
      '--for=1h',
      '--yes',
    );
    expect(direct).toMatchObject({ code: 1, output: expect.stringContaining('only-resources') });
  });

  test('passes the check that the notes name', async () => {
    const { code, output } = await pods.worker.exec('kubetide', 'doctor');
    expect(code, output).toBe(0);
  });
});
