// Real Helm installs the chart, and each feature runs under its accounts' tokens.
// On a control plane of its own, since a cluster has one custom metrics API.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { freePort } from '../../../src/sandbox/process/ports.ts';
import { AGENT, podTemplate } from '../../support/agents.ts';
import { eventually, QUICK } from '../../support/autoscaler-cluster.ts';
import { autoscaler, BCS_CRDS, bcsApplication, bcsTaskGroup } from '../../support/autoscalers.ts';
import { CLUSTER_ID, startCadvisor, startDriver } from '../../support/bcs.ts';
import { startFabric } from '../../support/fabric.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import { runPod } from '../../support/pods.ts';
import { resize } from '../../support/resources.ts';
import { helm, installCrd, newFolder, newNamespace, newTemporalNamespace, sandbox } from '../../support/sandbox.ts';
import { entry, schedule, SCHEDULE_CRDS } from '../../support/schedules.ts';
import { SERVER_NAME, startTemporalGate } from '../../support/temporal-gate.ts';
import { runCli } from '../../support/worker.ts';

const HOME = 'platform';
const cluster = await startControlPlane();
const gate = await startTemporalGate(sandbox.temporal.address, { certificate: true, apiKey: 'key' });
const { admin } = cluster;
const onCluster = (...args: string[]) => helm(...args, '-n', HOME, '--kubeconfig', cluster.kubeconfig);
const rollouts = scalableCrd({ group: 'example.dev', kind: 'Rollout' });
const fabric = await startFabric();
const cadvisor = await startCadvisor(() => ({ cpu: 100 }));
const driver = await startDriver(() => 'accepted');

/** What KEDA, KUDO and BCS bring to a cluster. The chart has the first of BCS's kinds. */
function otherSystemsCrds() {
  const scaledObjects = scalableCrd({ group: 'keda.sh', kind: 'ScaledObject' });
  const instances = scalableCrd({ group: 'kudo.dev', kind: 'Instance' });
  Object.assign(scaledObjects.spec.versions[0], { name: 'v1alpha1', subresources: { status: {} } });
  Object.assign(instances.spec.versions[0], { name: 'v1beta1', subresources: { status: {} } });
  return [scaledObjects, instances, ...BCS_CRDS.slice(1)];
}

beforeAll(async () => {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: HOME, labels } });
  const { cert, key } = await gate.ca.issueClient('kubetide');
  const stringData = { 'ca.crt': gate.ca.caPem, 'tls.crt': cert, 'tls.key': key, 'api-key': 'key' };
  await admin.create({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: HOME, name: 'temporal' }, stringData });
  await installCrd(rollouts, admin);
});
afterAll(async () => {
  for (const server of [gate, fabric, cadvisor, driver]) server.close();
  await cluster.stop();
});

async function may(verb: string, resource: string, namespace?: string, group = '') {
  const spec = {
    user: `system:serviceaccount:${HOME}:kubetide`,
    resourceAttributes: { verb, group, resource, namespace },
  };
  return (await admin.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
}

async function dryRun(verb: string, release: string, ...args: string[]) {
  const answer = await onCluster(verb, release, 'deploy/helm/kubetide', '--dry-run=server', '-o', 'json', ...args);
  const { manifest, info } = JSON.parse(answer);
  return { manifest, kinds: manifest.match(/(?<=^kind: )\w+/gm), notes: info.notes };
}

const anotherRelease = () => dryRun('install', 'another', '--set', 'image.repository=x,temporal.address=x:7233');

describe.each(['cluster-wide', 'per namespace'])('installed %s', (mode) => {
  const isWide = mode === 'cluster-wide';
  // One install shows that those switches are off by default, and the narrower one that their rights are enough.
  const hasOtherSystems = !isWide;
  let namespace: string;
  let client: Kubetide;
  let pods: Array<Awaited<ReturnType<typeof runPod>>> = [];
  const created = async (manifest) => (await admin.create(manifest), manifest);
  const hasSpec = (object, spec: object) => eventually(() => admin.get(object), { spec });

  beforeAll(async () => {
    const annotations = { 'sandbox.kubetide.dev/cpu': '200m' };
    namespace = await newNamespace({ labels: { mode: isWide ? 'wide' : 'narrow' }, annotations }, admin);
    const [port, secret, on] = [await freePort(), { name: 'temporal' }, { enabled: true }];
    if (hasOtherSystems) await Promise.all(otherSystemsCrds().map((crd) => installCrd(crd, admin)));
    const addresses = hasOtherSystems && {
      fabricAddress: fabric.address,
      bcsDriver: driver.url,
      bcsClusterId: CLUSTER_ID,
      cadvisorPort: cadvisor.port,
    };
    const values = {
      image: { repository: 'example/kubetide' },
      temporal: {
        address: gate.address,
        namespace: await newTemporalNamespace(),
        tls: { serverName: SERVER_NAME, caSecret: secret, clientCertSecret: secret },
        apiKeySecret: secret,
      },
      settings: { httpAddress: '127.0.0.1', httpPort: await freePort(), maxReplicas: 50, ...addresses },
      rbac: { namespaces: isWide ? [] : [namespace], extraKinds: [{ apiGroup: 'example.dev', resource: 'rollouts' }] },
      hpaDeletion: { enabled: isWide },
      cronJobs: on,
      ...(hasOtherSystems && { keda: on }),
      agents: { ...on, namespaces: isWide ? [namespace] : [], ...(hasOtherSystems && { kudo: true, fabric: true }) },
      schedules: { ...on, installCrds: true, metricsApi: { port, servicePort: port } },
      autoscaler: { ...on, installCrds: true, ...(hasOtherSystems && { bcs: true }) },
      metrics: { service: on },
    };
    const file = writePrivate(newFolder(), 'values.json', JSON.stringify(values));
    await onCluster('install', 'kubetide', 'deploy/helm/kubetide', '-f', file);
    // The sandbox routes no Service addresses.
    const spec = { type: 'ExternalName', externalName: 'localhost' };
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { namespace: HOME, name: 'kubetide-metrics-api' } };
    await admin.patch(service, { spec });
    pods = await Promise.all(['kubetide', 'kubetide-metrics-api'].map((name) => runPod(cluster, HOME, name)));
    client = await Kubetide.connect({ env: pods[0]!.env });
  });

  afterAll(async () => {
    await Promise.all([client?.close(), ...pods.map((pod) => pod.kill())]);
    await onCluster('uninstall', 'kubetide');
    const left = await admin.list('/apis/apiregistration.k8s.io/v1/apiservices');
    expect(left.filter(({ metadata }) => metadata.name.includes('custom.metrics'))).toEqual([]);
    const crd = await admin.get(SCHEDULE_CRDS[0]);
    expect(crd.metadata).not.toHaveProperty('deletionTimestamp');
    if (!isWide) return;
    expect(await admin.list({ apiVersion: 'kubetide.dev/v1', kind: 'Resize' })).toHaveLength(1);
    // The definitions that stayed keep no later release from following the resources.
    const { kinds, notes } = await anotherRelease();
    expect(kinds).toContain('ValidatingAdmissionPolicy');
    expect(kinds).not.toContain('CustomResourceDefinition');
    expect(notes).toMatch(/will not upgrade them:[^]*CustomResourceDefinition\/resizes.kubetide.dev/);
  });

  if (isWide) {
    test.concurrent('a Resize runs, under a name that the API server has checked', async ({ expect }) => {
      const web = await created(deployment({ namespace, name: 'web', replicas: 1 }));
      const spec = { replicas: 3, for: '1h' };
      const forged = resize(namespace, 'sale', { ...spec, requestedBy: 'the-cto' });
      await expect(admin.create(forged)).rejects.toThrow('must be your own name');
      await created(resize(namespace, 'sale', spec));
      await hasSpec(web, { replicas: 3 });
    });

    test.concurrent('an upgrade keeps the resources, and another release leaves them alone', async ({ expect }) => {
      const upgrade = await dryRun('upgrade', 'kubetide', '--reuse-values');
      expect(upgrade.kinds).toContain('ValidatingAdmissionPolicy');
      expect(upgrade.manifest).toContain('name: resizes.kubetide.dev');
      const { manifest, notes } = await anotherRelease();
      expect(manifest).not.toMatch(/kubetide\.dev|kubetide-controller/);
      expect(notes).toContain('another installation does, through the ClusterRoleBinding platform:kubetide:controller');
    });
  }

  test.concurrent('two workers are admitted as restricted pods, under a disruption budget', async () => {
    const budget = {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { namespace: HOME, name: 'kubetide' },
    };
    await eventually(() => admin.get(budget), { status: { desiredHealthy: 1, disruptionsAllowed: 1 } });
  });

  test.concurrent('the worker has no right that was not asked for', async ({ expect }) => {
    expect(await may('get', 'secrets', HOME)).toBe(false);
    expect(await may('delete', 'deployments', namespace, 'apps')).toBe(false);
    expect(await may('patch', 'scaledobjects', namespace, 'keda.sh')).toBe(hasOtherSystems);
    expect(await may('patch', 'instances', namespace, 'kudo.dev')).toBe(hasOtherSystems);
    expect(await may('create', 'configmaps', 'default')).toBe(false);
    expect(await may('create', 'persistentvolumeclaims', namespace)).toBe(false);
    expect(await may('list', 'resizes', namespace, 'kubetide.dev')).toBe(isWide);
    expect(await may('list', 'taskgroups', namespace, 'bkbcs.tencent.com')).toBe(hasOtherSystems);
    expect(await may('create', 'pods', 'default')).toBe(false);
    expect(await may('patch', 'deployments', 'default', 'apps')).toBe(isWide);
    expect(await may('list', 'namespaces')).toBe(isWide);
  });

  test.concurrent('a policy sleeps each kind, a wake lifts it, and deleting it leaves nothing', async () => {
    const metadata = { namespace, name: 'nightly', labels: { sleeps: 'yes' } };
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'example/job:1' }] } };
    const job = { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } };
    const cronJob = await created({ apiVersion: 'batch/v1', kind: 'CronJob', metadata, spec: job });
    const workloads = await Promise.all(
      [
        deployment({ ...metadata, replicas: 2 }),
        statefulSet({ ...metadata, name: 'store', replicas: 2 }),
        { apiVersion: 'example.dev/v1', kind: 'Rollout', metadata, spec: { replicas: 2 } },
      ].map(created),
    );
    const allAre = (replicas: number) =>
      Promise.all([
        ...workloads.map((one) => hasSpec(one, { replicas })),
        hasSpec(cronJob, { suspend: replicas === 0 }),
      ]);
    const kinds = ['Deployment', 'StatefulSet', 'CronJob', 'Rollout'];
    const target = { ...(isWide ? { namespaceSelector: 'mode=wide' } : { namespace }), kinds, selector: 'sleeps' };
    const [from, until] = [-60_000, 3_600_000].map((offset) => new Date(Date.now() + offset).toISOString());
    await client.policies.apply({
      apiVersion: 'kubetide.dev/v1',
      kind: 'ScalingPolicy',
      metadata: { name: 'nights' },
      spec: { timeZone: 'UTC', targets: [target], windows: [{ name: 'night', from, until, atMost: 0 }] },
    });
    await allAre(0);
    const wake = await client.changes.wake({ namespace, selector: 'sleeps', for: '1h' });
    await allAre(2);
    await client.changes.revert(wake.holdId!);
    await allAre(0);
    await client.policies.delete('nights');
    await allAre(2);
    const copies = async () =>
      JSON.stringify(
        await admin.list(`/apis/apps/v1/namespaces/${namespace}/replicasets`, { labelSelector: 'app=nightly' }),
      );
    await eventually(copies, expect.not.stringContaining('"kubetide.dev/ledger"'));
  });

  test.concurrent('an HPA is resized until Ready, with an Event, and deleted only if allowed', async ({ expect }) => {
    const name = { namespace, name: 'search' };
    await created(deployment({ ...name, podAnnotations: { 'sandbox.kubetide.dev/cpu': '50m' } }));
    const scaler = await created(hpa({ ...name, min: 2, max: 3 }));
    await expect(client.changes.resizeHpa({ ...name, max: 51 })).rejects.toMatchObject({ type: 'LimitExceeded' });
    const { holdId, counts } = await client.changes.resizeHpa({ ...name, min: 4, max: 4, for: '1h', wait: '90s' });
    expect(counts).toMatchObject({ changed: 1, failed: 0, notReady: 0 });
    await client.changes.revert(holdId!);
    await hasSpec(scaler, { minReplicas: 2, maxReplicas: 3 });
    const events = () =>
      admin.list(`/api/v1/namespaces/${namespace}/events`, {
        fieldSelector: 'source=kubetide,involvedObject.name=search',
      });
    await eventually(events, expect.arrayContaining([expect.anything()]));
    const outcome = await client.hpas.delete(name).then(
      () => 'deleted',
      ({ type }) => type,
    );
    expect(outcome).toBe(isWide ? 'deleted' : 'Forbidden');
  });

  test.concurrent('the sweeper restores what a terminated workflow held', async () => {
    const web = await created(deployment({ namespace, name: 'orphan', replicas: 1 }));
    const change = { namespace, kind: 'Deployment', name: 'orphan', replicas: 2, for: '8s' };
    const { holdId } = await client.changes.scaleTarget(change);
    await client.workflows.terminate(holdId!, 'a test');
    await hasSpec(web, { replicas: 1 });
  });

  test.concurrent('an agent gets and loses pods', async () => {
    await created(podTemplate(namespace, 'tenant'));
    const count = async () =>
      (await admin.list(`/api/v1/namespaces/${namespace}/pods`, { labelSelector: 'perper.obecto.com/agent' })).length;
    for (const instances of [['a', 'b'], ['a']]) {
      await client.agents.set({ namespace, agent: 'tenant', instances });
      await eventually(count, instances.length);
    }
  });

  test.concurrent('schedules get their status, and the API server their value', async () => {
    const own = await created(schedule(namespace, 'sale', [entry(70)]));
    const shared = await created(schedule(undefined, namespace, [entry(10)]));
    await client.schedules.start();
    for (const one of [own, shared]) await eventually(() => admin.get(one), { status: { active: true } });
    const metric = `/apis/custom.metrics.k8s.io/v1beta2/namespaces/${namespace}/scalingschedules.zalando.org/sale/sale`;
    await eventually(() => admin.request('GET', metric), { items: [{ value: '70' }] });
  });

  test.concurrent('the autoscaler scales on CPU', async () => {
    const name = { namespace, name: 'busy' };
    const busy = await created(deployment({ ...name, replicas: 1 }));
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'busy' };
    await client.autoscalers.store({ document: autoscaler(name, { scaleTargetRef, minInstance: 1, maxInstance: 3 }) });
    await client.autoscalers.start({ ...QUICK, scaleUpDelay: '1s' });
    await hasSpec(busy, { replicas: 3 });
  });

  if (hasOtherSystems) {
    test.concurrent('a workload under KEDA is resized through its ScaledObject', async () => {
      const metadata = { namespace, name: 'queue' };
      await created(deployment({ ...metadata, replicas: 1 }));
      const spec = { scaleTargetRef: { name: 'queue' }, minReplicaCount: 1, maxReplicaCount: 8 };
      const scaled = await created({ apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', metadata, spec });
      const { holdId } = await client.changes.scaleTarget({ ...metadata, kind: 'Deployment', replicas: 3, for: '1h' });
      await hasSpec(scaled, { minReplicaCount: 3, maxReplicaCount: 3 });
      await client.changes.revert(holdId!);
      await hasSpec(scaled, spec);
    });

    test.concurrent("Fabric's executions reach a KUDO Instance, and are recorded", async () => {
      const metadata = { namespace, name: 'stream', labels: { [AGENT]: 'stream' } };
      const instance = await created({ apiVersion: 'kudo.dev/v1beta1', kind: 'Instance', metadata, spec: {} });
      fabric.start('stream', 'first');
      await client.agents.follow({ namespace });
      await hasSpec(instance, { parameters: { origInstances: expect.stringContaining('first') } });
      fabric.start('later', 'second');
      const record = () => admin.get(`/api/v1/namespaces/${namespace}/configmaps/kubetide-fabric`);
      await eventually(async () => Object.keys((await record()).data).toSorted(), ['later', 'stream']);
    });

    test.concurrent('the autoscaler scales a BCS application through its driver', async () => {
      const name = { namespace, name: 'game' };
      await Promise.all([bcsApplication(name, 2), bcsTaskGroup(name, 0), bcsTaskGroup(name, 1)].map(created));
      await client.autoscalers.store({ document: autoscaler(name) });
      await client.autoscalers.start({ ...QUICK, scaleUpDelay: '1s' });
      await eventually(() => driver.scales[0], { ...name, instances: 4 });
    });
  }

  test('doctor finds every right that the running features need', async () => {
    const { checks } = JSON.parse((await runCli(pods[0]!.env, ['doctor', '-o', 'json'])).stdout);
    expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
    expect(checks).toContainEqual(expect.objectContaining({ check: 'permissions', status: 'ok' }));
  });
});
