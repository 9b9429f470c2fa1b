// A watch lives in one worker's memory. Whatever becomes of that worker, a change that is made meanwhile is repaired.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { describe, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { reapOnExit } from '../../../src/sandbox/process/reaper.ts';
import { startTemporal } from '../../../src/sandbox/temporal.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { newInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { admin, newNamespace, sandbox, uniqueName } from '../../support/sandbox.ts';
import { pendingActivitiesOf, watchersOf } from '../../support/watches.ts';
import { type Env, startWorker } from '../../support/worker.ts';

Runtime.install({ logger: new DefaultLogger('ERROR') });

const { replicas, scale } = readersOf(admin);
const support = (file: string) => fileURLToPath(new URL(`../../support/${file}`, import.meta.url));
const PATIENT = { timeout: 90_000, interval: 250 };

/** An installation without workers. `hold` applies a policy that keeps one Deployment at 3. */
async function setUp({ expect, onTestFinished }, settings: Env = {}) {
  const [env, namespace] = await Promise.all([newInstall(settings), newNamespace()]);
  const web = deployment({ namespace, name: 'web', replicas: 1 });
  const [client] = await Promise.all([Kubetide.connect({ env }), admin.create(web)]);
  onTestFinished(() => client.close());
  const id = `policy/${namespace}`;
  const watcher = async (workflow = id) => {
    let found;
    const read = async () => (found = await watchersOf(client, workflow));
    await expect.poll(read, PATIENT).toEqual([expect.any(String)]);
    return found[0];
  };
  const isHeld = () => expect.poll(replicas(web), PATIENT).toBe(3);
  return {
    env,
    client,
    id,
    watcher,
    isHeld,
    drift: (size = 2) => scale(web, size),
    hold: async () => {
      await client.policies.apply(policy(namespace, [{ namespace }], [open('rush', { atLeast: 3 })]));
      await isHeld();
      // Until then the one watch may be that of its pods, which ends once they are Ready.
      await expect.poll(() => client.policies.status(namespace), PATIENT).toMatchObject({ settled: true });
    },
    worker: async (more: Env = {}) => {
      const worker = await startWorker({ ...env, ...more });
      onTestFinished(() => worker.kill());
      return worker;
    },
    ownWorker: () => {
      const options = { env: { ...process.env, ...env }, stdio: 'ignore', detached: true } as const;
      const child = spawn(process.execPath, [support('own-worker.mjs')], options);
      const exited = once(child, 'exit').finally(reapOnExit(child.pid!));
      const kill = () => (child.kill('SIGKILL'), exited);
      onTestFinished(kill);
      return { kill };
    },
  };
}

describe.concurrent('drift is repaired', () => {
  test('after the worker that watched is frozen, and after the next is killed', async (context) => {
    const { worker, hold, watcher, drift, isHeld } = await setUp(context);
    const first = await worker();
    await hold();
    const watchers = () => Promise.all([watcher(), watcher('sweep/sandbox'), watcher('watch/sandbox')]);
    const [frozen] = await watchers();
    const second = await worker();
    first.signal('SIGSTOP');
    await drift();
    await isHeld();
    await context.expect.poll(watchers, PATIENT).not.toContain(frozen);

    await second.kill();
    first.signal('SIGCONT');
    await drift(1);
    await isHeld();
    await context.expect.poll(watchers, PATIENT).toEqual([frozen, frozen, frozen]);
  });

  test('after a worker is stopped, which hands its watches back itself', async (context) => {
    const { client, id, worker, hold, watcher, drift, isHeld } = await setUp(context);
    const first = await worker();
    await hold();
    await watcher();
    const signals = async () =>
      (await client.workflows.temporal.workflow.getHandle(id).fetchHistory()).events.filter(
        (event) => event.workflowExecutionSignaledEventAttributes?.signalName === 'watchEnded',
      ).length;
    const before = await signals();
    context.expect(await first.stop()).toBe(0);
    context.expect(await signals()).toBe(before + 1);
    await drift();
    await worker();
    await isHeld();
  });

  test('when it came while Temporal was down, also if the worker died before it could tell', async (context) => {
    // As in production, a task queue has several partitions.
    const dynamicConfig = { 'matching.numTaskqueueReadPartitions': 4, 'matching.numTaskqueueWritePartitions': 4 };
    const temporal = await startTemporal({ persistent: true, dynamicConfig });
    context.onTestFinished(() => temporal.stop());
    const { worker, hold, watcher, drift, isHeld } = await setUp(context, {
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: temporal.namespace,
      KUBETIDE_INSTALL_ID: uniqueName('install'),
    });
    const first = await worker();
    await hold();
    await watcher();
    await temporal.server.stop();
    await drift();
    await temporal.server.start();
    await isHeld();

    await watcher();
    await temporal.server.stop();
    await drift(1);
    await first.kill();
    await temporal.server.start();
    await worker();
    await isHeld();
  });

  test('by a worker that serves one cluster, and by its successor', async (context) => {
    const { worker, hold, watcher, drift, isHeld } = await setUp(context);
    const serving = { KUBETIDE_SERVE_CLUSTER: sandbox.cluster.name };
    const [first] = await Promise.all([worker(serving), worker({ KUBETIDE_REMOTE_CLUSTERS: sandbox.cluster.name })]);
    await hold();
    context.expect(await watcher('watch/sandbox')).toBe(await watcher());
    await first.kill();
    await drift();
    await worker(serving);
    await isHeld();
  });

  test("by a team's own worker that never calls startSweepers, and by its successor", async (context) => {
    const { client, id, ownWorker, hold, drift, isHeld } = await setUp(context);
    const first = ownWorker();
    await context.expect.poll(() => client.workflows.workers(), PATIENT).not.toEqual([]);
    await hold();
    await drift();
    await isHeld();
    await context.expect.poll(() => pendingActivitiesOf(client, id)).toEqual(['watchHolds']);
    await first.kill();
    await drift(1);
    ownWorker();
    await isHeld();
  });
});

test.concurrent('a watch that the first release scheduled runs, and ends so that its workflow schedules a new one', async (context) => {
  const { env, client, worker } = await setUp(context);
  const connection = await NativeConnection.connect({ address: env.TEMPORAL_ADDRESS });
  context.onTestFinished(() => connection.close());
  const options = { connection, namespace: env.TEMPORAL_NAMESPACE, taskQueue: 'first-release' };
  const [old] = await Promise.all([
    Worker.create({ ...options, workflowsPath: support('first-release-workflows.ts') }),
    worker(),
  ]);
  const args = [client.workflows.taskQueue, 'watchStrays', { context: sandbox.cluster.name }];
  const ended = client.workflows.temporal.workflow.execute('scheduleWatch', { ...options, workflowId: 'old', args });
  context.expect(await old.runUntil(ended)).toBe(0);
});
