// `kubetide restore`, as someone runs it who does not know what else is going on.
import { runCli } from '../../support/worker.ts';
import type { Workload } from '../fleet.ts';
import { doubt } from '../model/holds.ts';
import type { Fault } from '../scene.ts';
import { isHeld } from './editing.ts';

export const RESTORE_FAULTS: Record<string, Fault> = {
  async 'restored by hand'(scene, random) {
    const { stage, fleet, model, journal } = scene;
    const workload: Workload | undefined = random.pick(fleet.filter((it) => isHeld(it, scene)));
    if (workload === undefined) return false;
    const { cluster, namespace, kind, name, team } = workload;
    const isOne = random.chance(0.7);
    const args = [
      'restore',
      '--context',
      cluster,
      '-n',
      namespace,
      ...(isOne ? [`${kind}/${name}`] : ['-l', `team=${team}`]),
    ];

    // It pauses or reverts whoever holds them, as a whole. A retargeted scaler brings the holds of another workload.
    const isReached = (it: Workload) =>
      it.cluster === cluster &&
      it.namespace === namespace &&
      (scene.spoilt.has(it) || (isOne ? it === workload : it.team === team));
    const doubtOwners = () => {
      const reached = new Set(fleet.filter(isReached).map((it) => it.name));
      for (const owner of model.owners)
        if (owner.requests.some(({ names }) => names.some((it) => reached.has(it)))) doubt(owner);
    };
    doubtOwners();
    journal.note(`kubetide ${args.join(' ')}`, true);
    const { code, stdout, stderr } = await runCli(stage.env, args);
    doubtOwners();
    journal.note(`kubetide restore exited with ${code}:\n${stdout}${stderr}`);
    return code === 0 && !stdout.includes('Nothing is held');
  },
};
