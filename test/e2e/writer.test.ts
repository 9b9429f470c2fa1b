import { expect, onTestFinished, test } from 'vitest';
import { NO_HOLD_LIMITS as limits } from '../../src/domain/holds/edit.ts';
import { planTask } from '../../src/domain/holds/pass.ts';
import { unworked } from '../../src/domain/holds/report.ts';
import { SILENT } from '../../src/domain/log.ts';
import { settingsSchema } from '../../src/domain/settings.ts';
import { Clusters } from '../../src/kube/clusters.ts';
import { kindsNamed } from '../../src/kube/holds/kinds.ts';
import { toStored } from '../../src/kube/holds/stored.ts';
import { Writer } from '../../src/kube/holds/writer.ts';
import { deployment } from '../support/manifests.ts';
import { admin, newNamespace, sandbox } from '../support/sandbox.ts';

test('a change stays in the report when someone moves the size again before it is tidied up', async () => {
  const clusters = new Clusters(settingsSchema.parse({}), SILENT, { KUBECONFIG: sandbox.cluster.kubeconfig });
  onTestFinished(() => clusters.close());
  const cluster = clusters.get(sandbox.cluster.name);
  const web = deployment({ namespace: await newNamespace(), name: 'web', replicas: 3 });
  const [kind] = await kindsNamed(cluster, 'Deployment');
  const workload = toStored(kind!, await admin.create(web));
  const owner = { install: 'writer-test', workflow: 'policy/night' };
  const edit = { owner, holds: [{ id: 'night', ask: { atMost: 0 }, until: Date.now() + 3_600_000 }] };
  const planned = { group: { workload }, subject: workload, decide: () => edit, selected: true };
  const task = unworked({ ...planned, ...planTask(planned, limits, Date.now()) }, owner);
  const writer = new Writer(cluster, { limits, call: {}, cause: 'a test' });

  await writer.write([task]);
  await admin.patch(web, { spec: { replicas: 3 } }, { fieldManager: 'kubectl', subresource: 'scale' });
  await writer.tidy([task]);

  expect((await admin.get(web)).spec.replicas).toBe(3);
  expect([task.before, task.after, task.error]).toEqual([{ replicas: 3 }, { replicas: 0 }, undefined]);
});
