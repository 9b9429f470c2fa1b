// Tests of KEDA's workloads prove little unless the stand-in strands them where KEDA does.
import { afterAll, test } from 'vitest';
import { readersOf } from '../support/holds.ts';
import { PAUSED_REPLICAS, scaledObject, startKeda, TRIGGER } from '../support/keda.ts';
import { deployment } from '../support/manifests.ts';
import { admin, newNamespace } from '../support/sandbox.ts';

const keda = await startKeda(admin);
afterAll(() => keda.stop());
const { replicas } = readersOf(admin);

async function underKeda(options) {
  const names = { namespace: keda.serve(await newNamespace()), name: 'web' };
  const web = await admin.create(deployment({ ...names, replicas: 3 }));
  const scaled = await admin.create(scaledObject({ ...names, max: 8, labels: { team: 'a' }, ...options }));
  return {
    scaled,
    size: replicas(web),
    ready: async () => (await admin.get(web)).status.readyReplicas ?? 0,
    hpa: () => admin.tryGet(`/apis/autoscaling/v2/namespaces/${names.namespace}/horizontalpodautoscalers/keda-hpa-web`),
    annotate: (annotations) => admin.patch(scaled, { metadata: { annotations } }),
  };
}

test.concurrent('a pause deletes the HPA, and a trigger that needs pods keeps the workload at 0', async ({
  expect,
}) => {
  const { size, ready, hpa, annotate } = await underKeda({ min: 2, trigger: 'needs-pods' });
  await expect.poll(hpa).toMatchObject({ metadata: { labels: { team: 'a' } }, spec: { minReplicas: 2 } });
  await expect.poll(ready).toBe(3);
  await annotate({ [PAUSED_REPLICAS]: '0' });
  await expect.poll(ready).toBe(0);
  expect(await hpa()).toBeUndefined();

  await annotate({ [PAUSED_REPLICAS]: null });
  await expect
    .poll(async () => (await hpa())?.status.conditions)
    .toContainEqual(expect.objectContaining({ reason: 'ScalingDisabled' }));
  expect(await size()).toBe(0);
  await annotate({ [TRIGGER]: 'idle' });
  await expect.poll(size).toBe(2);
});

test.concurrent('with a minimum of 0, the workload follows its trigger', async ({ expect }) => {
  const { size, annotate } = await underKeda({ trigger: 'idle' });
  await expect.poll(size).toBe(0);
  await annotate({ [TRIGGER]: 'active' });
  await expect.poll(size).toBe(1);
});

test.concurrent('a change of the bounds reaches the workload through the HPA', async ({ expect }) => {
  const { scaled, size, hpa } = await underKeda({ min: 2 });
  await expect.poll(hpa).toBeDefined();
  await admin.patch(scaled, { spec: { maxReplicaCount: 2 } });
  await expect.poll(size).toBe(2);
});

test.concurrent.for([
  [false, 0],
  [true, 3],
])('deleted in a pause with restoreToOriginalReplicaCount %s, it leaves %i', async ([restore, left], { expect }) => {
  const spec = { advanced: { restoreToOriginalReplicaCount: restore } };
  const { scaled, size, hpa, annotate } = await underKeda({ min: 2, spec });
  await expect.poll(hpa).toBeDefined();
  await annotate({ [PAUSED_REPLICAS]: '0' });
  await expect.poll(size).toBe(0);
  await admin.delete(scaled);
  await expect.poll(() => admin.tryGet(scaled)).toBeUndefined();
  expect(await size()).toBe(left);
});
