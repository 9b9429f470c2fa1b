// From `kubectl apply` to the new size, against `kubetide apply`; and what 500 resources cost at rest.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { writePrivate } from '../src/sandbox/certificates.ts';
import { temporaryFolder } from '../src/sandbox/process/reaper.ts';
import { waitUntil } from '../src/sandbox/process/wait.ts';
import { open } from '../test/support/holds.ts';
import { deployment } from '../test/support/manifests.ts';
import { runCli } from '../test/support/worker.ts';
import { type Benchmark, medians, ratio, type Rig, timed, withRig } from './harness.ts';
import { actionsIn, MONTH } from './support/actions.ts';
import { BARE } from './support/fleet.ts';

const RESOURCES = Number(process.env['KUBETIDE_BENCH_RESOURCES'] ?? 500);
/** Two of the controller's listings of its workflows. */
const REST = 30_000;
/** Longer than the time between two of them, and than the worker takes to ask each owner of a watch once. */
const CALM = 17_000 + 100 * RESOURCES;

const resource = (kind: string, metadata: object, spec: object) => ({
  apiVersion: 'kubetide.dev/v1',
  kind,
  metadata,
  spec,
});
const namespaceNamed = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const kubectlOf =
  ({ kubectl, env }: Rig, home: string) =>
  (...args: string[]) =>
    promisify(execFile)(kubectl, args, { env: { ...env, HOME: home } });

async function applyTimes(rig: Rig, folder: string) {
  const { admin } = rig.cluster;
  await admin.create(namespaceNamed('shop'));
  for (const name of ['kubectl', 'kubetide']) await admin.create(deployment({ namespace: 'shop', name, replicas: 1 }));
  const stop = new AbortController();
  let [size, onSeen] = [1, () => {}];
  const watch = async () => {
    for await (const { object } of admin.watch('/apis/apps/v1/namespaces/shop/deployments', stop.signal))
      if (object.spec.replicas === size) onSeen();
  };
  watch().catch(() => undefined);

  const untilSeen = (name: string, apply: (file: string) => Promise<unknown>) => async () => {
    const targets = [{ namespace: 'shop', kind: 'Deployment', name }];
    const spec = { timeZone: 'UTC', targets, windows: [open('rush', { atLeast: ++size })] };
    const file = writePrivate(folder, `${name}.json`, JSON.stringify(resource('ScalingPolicy', { name }, spec)));
    const seen = new Promise<void>((resolve) => (onSeen = resolve));
    let applied: Promise<unknown> | undefined;
    const time = await timed(() => ((applied = apply(file)), seen));
    await applied;
    await delay(500);
    return time;
  };
  return medians(7, {
    kubectl: untilSeen('kubectl', (file) => kubectlOf(rig, folder)('apply', '-f', file)),
    kubetide: untilSeen('kubetide', (file) => runCli(rig.env, ['apply', '-f', file])),
  }).finally(() => stop.abort());
}

/** Ten in each namespace, one of them a Resize. Each holds a Deployment of its own. */
async function createMany({ cluster: { admin } }: Rig) {
  for (let team = 0; team < RESOURCES / 10; team++) await admin.create(namespaceNamed(`team-${team}`));
  const indexes = Array.from({ length: RESOURCES }, (_, index) => index);
  await pLimit(8).map(indexes, async (index) => {
    const metadata = { namespace: `team-${Math.floor(index / 10)}`, name: `app-${index}` };
    const targets = [{ kind: 'Deployment', name: metadata.name }];
    await admin.create(deployment({ ...metadata, replicas: 1 }));
    await admin.create(
      index % 10 === 0
        ? resource('Resize', metadata, { targets, replicas: 2, for: '2h' })
        : resource('NamespacedScalingPolicy', metadata, {
            timeZone: 'UTC',
            targets,
            windows: [open('night', { atMost: 0 }, 7200)],
          }),
    );
  });
  const areReady = async (kind: string) =>
    (await admin.list({ apiVersion: 'kubetide.dev/v1', kind })).every(
      ({ status }) => status.conditions?.[0].status === 'True',
    );
  while (!(await areReady('Resize')) || !(await areReady('NamespacedScalingPolicy'))) await delay(2000);
}

/** The writes that the API server has served, apart from the renewals of its own leases. */
async function countWrites({ cluster: { admin } }: Rig) {
  const lines = String(await admin.request('GET', '/metrics')).split('\n');
  return lines
    .filter(
      (line) =>
        /^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(line) && !line.includes('"leases"'),
    )
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const { path: folder, remove } = temporaryFolder('bench');
    await kubectlOf(rig, folder)('apply', '--server-side', '-f', 'deploy/resources');
    await waitUntil('the kinds were served', () =>
      rig.cluster.admin.list({ apiVersion: 'kubetide.dev/v1', kind: 'Wake' }),
    );
    const { kubectl, kubetide } = await applyTimes(rig, folder).finally(remove);
    report(ratio('kubectl apply to the new size, against kubetide apply', kubectl, kubetide, 2));
    // No controller makes their pods, so each would report a missed deadline while all should be at rest.
    await kubectlOf(rig, '/nonexistent')('delete', 'scalingpolicy', 'kubectl');
    await rig.client.policies.delete('kubetide');

    const time = await timed(() => createMany(rig));
    report({
      measure: `${RESOURCES} resources, until all are Ready`,
      detail: 'with their Deployments',
      value: time / 1000,
      unit: ' s',
    });
    // The controller asks each new workflow once more when Temporal's list first has it.
    const actionsFor = (time: number) => actionsIn(rig, rig.env.TEMPORAL_NAMESPACE, () => delay(time));
    for (let tries = 0; tries < 5 && (await actionsFor(CALM)) > 0; tries++);
    const writes = await countWrites(rig);
    const actions = await actionsFor(REST);
    const detail = `in ${REST / 1000} s`;
    report({
      measure: `${RESOURCES} resources at rest, actions a month`,
      detail: `${actions} ${detail}`,
      value: (actions * MONTH) / REST,
      limit: 200_000,
    });
    report({
      measure: `${RESOURCES} resources at rest, writes`,
      detail,
      value: (await countWrites(rig)) - writes,
      limit: 0,
    });
  });

export default benchmark;
