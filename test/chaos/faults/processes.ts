// Faults of whole processes. Each server is killed, as in a crash, and counts as back once it answers.
import { setTimeout as delay } from 'node:timers/promises';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { startWorker } from '../../support/worker.ts';
import type { Fault, Scene } from '../scene.ts';

/** Longer than the 10 seconds after which Temporal gives up on a silent activity. */
const FREEZE = 12_000;

export const WORKER_FAULTS: Record<string, Fault> = {
  async 'worker killed'({ stage, note }, random) {
    const worker = random.pick(stage.workers);
    note(`${worker.name} is killed, and had logged:\n${worker.process.log()}`);
    if (!worker.process.signal('SIGKILL')) return false;
    await worker.process.kill();
    await delay(random.int(0, 2000));
    worker.process = await startWorker(worker.env);
    return true;
  },

  async 'worker frozen'(scene, random) {
    const { process } = random.pick(scene.stage.workers);
    if (!process.signal('SIGSTOP')) return false;
    await stalling(scene, () => delay(FREEZE));
    return process.signal('SIGCONT');
  },
};

export const SERVER_FAULTS: Record<string, Fault> = {
  'API server restarted': (scene, random) => restartInCluster(scene, 'apiServer', random.int(0, 1000)),
  'etcd restarted': (scene, random) => restartInCluster(scene, 'etcd', random.int(0, 2000)),

  async 'Temporal restarted'({ stage }, random) {
    const { server } = stage.sandbox.temporal;
    await server.stop();
    await delay(random.int(0, 2000));
    await server.start();
    return true;
  },

  async 'Temporal replaced by an empty one'({ stage, model }) {
    await stage.sandbox.temporal.server.start({ wipe: true });
    for (const owner of model.owners) owner.isInDoubt = true;
    return true;
  },
};

async function restartInCluster(scene: Scene, name: 'apiServer' | 'etcd', downtime: number) {
  const { stage, witness, cluster } = scene;
  const server = stage.sandbox.cluster[name];
  await cluster.close(() =>
    stalling(scene, async () => {
      await server.stop();
      await delay(downtime);
      await server.start();
      await waitUntil('the cluster answered', () => witness.refresh());
    }),
  );
  return true;
}

async function stalling({ model }: Scene, work: () => Promise<unknown>) {
  const stall = { from: Date.now(), until: Infinity };
  model.stalls.push(stall);
  await work();
  stall.until = Date.now();
}
