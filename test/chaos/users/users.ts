// How often the users do what.
import type { Random } from '../random.ts';
import { type Scene, throughStorm } from '../scene.ts';
import { ChangeResources } from './change-resources.ts';
import { Changes } from './changes.ts';
import { Desk } from './desk.ts';
import { Policies } from './policies.ts';
import { Resources } from './resources.ts';

export function newUsers(scene: Scene, random: Random, round: number) {
  const desk = new Desk(scene, random, round);
  const resources = new Resources(desk);
  const [policies, changes] = [new Policies(desk, resources), new Changes(desk)];
  const changeResources = new ChangeResources(desk, resources);
  const weighted: Array<[number, () => Promise<unknown>]> = [
    [3, () => policies.applyRandom()],
    [2, () => policies.applyResource()],
    [4, () => policies.amend()],
    [3, () => changes.scale()],
    [3, () => changes.resizeHpa()],
    [2, () => changes.wake()],
    [1, () => changes.wakeByAnnotation()],
    [2, () => changes.amend()],
    [2, () => changes.keep()],
    [1, () => changes.resizeForGood()],
    [2, () => policies.amendResource()],
    [2, () => changeResources.resize()],
    [1, () => changeResources.wake()],
    [3, () => changeResources.amend()],
    [6, () => scene.stage.site.call(scene.journal)],
    [4, () => random.pick(scene.agents).addOrRemove(scene, random)],
  ];
  const next = random.deck(weighted.flatMap(([weight, act]) => Array.from({ length: weight }, () => act)));
  const pending: Array<Promise<unknown>> = [];

  return {
    desk,
    policies,
    /** Sends requests until the storm ends, without waiting for the answers. */
    async run() {
      pending.push(
        policies.applyOrdered(),
        policies.applyVisited(),
        ...Array.from({ length: 4 }, () => policies.applyRandom()),
      );
      pending.push(
        ...Array.from({ length: 3 }, () => policies.applyResource()),
        changeResources.resize(),
        changeResources.wake(),
      );
      await throughStorm(scene, random, 400, async () => pending.push(next()()));
    },
    answered: () => Promise.all(pending),
  };
}

export type Users = ReturnType<typeof newUsers>;
