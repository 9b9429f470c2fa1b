// Faults of the wakers, and of the EndpointSlices that lead to them.
import { setTimeout as delay } from 'node:timers/promises';
import { VISITED } from '../fleet.ts';
import type { Random } from '../random.ts';
import type { Fault, Scene } from '../scene.ts';
import { startWaker } from '../site.ts';

/** Longer than the 6 seconds after which the other waker takes it for dead. */
const FREEZE = 8000;

export const WAKER_FAULTS: Record<string, Fault> = {
  killed: (scene, random) => replaceWaker(scene, random, 'SIGKILL'),
  'told to stop': (scene, random) => replaceWaker(scene, random, 'SIGTERM'),

  async frozen({ stage, journal }, random) {
    const { child, address } = random.pick(stage.site.wakers);
    if (!child.kill('SIGSTOP')) return false;
    journal.note(`the waker of ${VISITED.second.name} at ${address} is frozen`);
    await delay(FREEZE);
    return child.kill('SIGCONT');
  },

  'slice deleted'({ stage }) {
    const { admin, gate } = stage.clusterOf(VISITED.second);
    return gate.use(async () => {
      const [slice] = await stage.site.slices();
      if (slice !== undefined)
        await admin.delete({ ...slice, apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice' });
      return slice !== undefined;
    });
  },
};

/** It comes back at its old address, as a restarted container does, or at another, as a new pod does. */
async function replaceWaker({ stage, journal }: Scene, random: Random, signal: NodeJS.Signals) {
  const { wakers } = stage.site;
  const index = random.int(0, wakers.length - 1);
  const { child, exited, log, env, address } = wakers[index]!;
  if (!child.kill(signal)) return false;
  journal.note(`the waker of ${VISITED.second.name} at ${address} gets ${signal}`);
  await exited;
  journal.logged(`the waker of ${VISITED.second.name} at ${address}`, log());
  const next = random.chance(0.5) ? address : `192.0.2.${index + 1 + wakers.length * random.int(0, 40)}`;
  wakers[index] = await startWaker(env, next);
  return true;
}
