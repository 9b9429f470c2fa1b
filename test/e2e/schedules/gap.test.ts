// Closing one gap, for an HPA whose status says 95 whatever its target's real size.
import { afterAll, expect, test, vi } from 'vitest';
import { SILENT } from '../../../src/domain/log.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { Clusters } from '../../../src/kube/client/clusters.ts';
import { perform } from '../../../src/kube/schedules/writes.ts';
import { deployment, scalableCrd } from '../../support/manifests.ts';
import { admin, installCrd, newNamespace, sandbox, uniqueName } from '../../support/sandbox.ts';

const settings = settingsSchema.parse({});
const clusters = new Clusters(settings, SILENT, sandbox.env);
const cluster = clusters.get(clusters.directory().current);
const namespace = await newNamespace();
afterAll(() => clusters.close());

const sizeOf = async (target) => (await admin.get(target)).spec.replicas;
/** Paused, so that it starts no pods. */
const newDeployment = (replicas) =>
  admin.create(deployment({ namespace, name: uniqueName('web'), replicas, spec: { paused: true } }));

function closeGap({ apiVersion, kind, metadata: { name } }) {
  const hpa = { namespace, name, uid: name, currentReplicas: 95, target: { apiVersion, kind, name } };
  const demand = { schedule: { kind: 'ScalingSchedule', name }, value: 1000, averageValue: 10, replicas: 100 };
  return perform(cluster, { type: 'closeGap', hpa, demand, tolerance: 0.1 }, settings, {});
}

const SIZES = [
  [97, 100],
  [120, 120],
  [50, 50],
  [0, 0],
];

test.each(SIZES)('a target that is really at %d ends at %d', async (replicas, expected) => {
  const target = await newDeployment(replicas);
  await closeGap(target);
  expect(await sizeOf(target)).toBe(expected);
});

test.each(SIZES)('a target that is set to %d between the read and the write ends at %d', async (replicas, expected) => {
  const target = await newDeployment(95);
  const get = cluster.api.get.bind(cluster.api);
  const interfere = () => admin.patch(target, { spec: { replicas } });
  vi.spyOn(cluster.api, 'get').mockImplementationOnce((...args) => get(...args).finally(interfere));
  await closeGap(target).finally(() => vi.restoreAllMocks());
  expect(await sizeOf(target)).toBe(expected);
});

test('each resource of the kind is tried, and if none has the target that is the error', async () => {
  const groups = ['one', 'two'].map((name) => `${uniqueName(name)}.example.com`);
  await Promise.all(groups.map((group) => installCrd(scalableCrd({ group, kind: 'Shoal' }))));
  const candidates = () => (cluster.discovery.forget(), cluster.discovery.resolve('Shoal'));
  await expect.poll(candidates).toHaveLength(2);
  for (const group of groups) {
    const metadata = { namespace, name: uniqueName('shoal') };
    const target = await admin.create({ apiVersion: `${group}/v1`, kind: 'Shoal', metadata, spec: { replicas: 95 } });
    await closeGap({ ...target, apiVersion: undefined });
    expect(await sizeOf(target)).toBe(100);
  }
  await expect(closeGap({ kind: 'Shoal', metadata: { name: 'absent' } })).rejects.toMatchObject({ type: 'NotFound' });
});
