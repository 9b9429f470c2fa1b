// What the parts of one round share.
import { setTimeout as delay } from 'node:timers/promises';
import type { Agent } from './agents.ts';
import type { Workload } from './fleet.ts';
import type { Journal } from './journal.ts';
import type { Model } from './model/model.ts';
import type { Random } from './random.ts';
import type { Stage } from './stage.ts';
import type { Witness } from './witness.ts';

export interface Scene {
  stage: Stage;
  /** The workloads that random requests and faults choose from. */
  fleet: Workload[];
  agents: Agent[];
  witness: Witness;
  model: Model;
  journal: Journal;
  /** No fault or request starts after this time. */
  stormEnds: number;
  /** The heavy faults come less often, and none is aimed at the policy whose order is checked. */
  isGentle: boolean;
  /** Every hold has ended by this time. */
  holdsEnd: number;
  /**
   * The workloads that nothing may edit: those that are spared so that their held sizes are known, those that are being
   * edited, and those whose last edit would have no certain outcome if another followed it.
   */
  reserved: Set<Workload>;
  /** The workloads that are made anew before the next round. */
  spoilt: Set<Workload>;
}

/** Resolves when the fault is over, with whether it took effect. */
export type Fault = (scene: Scene, random: Random) => Promise<boolean>;

/** Runs `step` again and again until the storm ends, with a pause of about `pause` before each. */
export async function throughStorm(scene: Scene, random: Random, pause: number, step: () => Promise<unknown>) {
  for (;;) {
    const next = Date.now() + random.int(pause / 2, pause * 1.5);
    if (next >= scene.stormEnds) return;
    await delay(next - Date.now());
    await step();
  }
}

export const sleepUntil = (time: number) => delay(Math.max(0, time - Date.now()));

/** Nobody but kubetide has changed it in this round, and it may be edited. */
export const isUntouched = ({ reserved, model }: Scene, workload: Workload) =>
  !reserved.has(workload) && !model.edited.has(workload.name);

/** Announces an edit after which the workload gets no other in this round. */
export function reserveForLastEdit({ reserved, model }: Scene, workload: Workload) {
  reserved.add(workload);
  model.edited.add(workload.name);
}
