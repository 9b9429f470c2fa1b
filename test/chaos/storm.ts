// Which faults run side by side, and how often.
import { EDIT_FAULTS, SELF_HEAL_FAULTS } from './faults/edits.ts';
import { REQUEST_FAULTS, WATCH_FAULTS } from './faults/network.ts';
import { SERVER_FAULTS, WORKER_FAULTS } from './faults/processes.ts';
import { WORKFLOW_FAULTS } from './faults/workflows.ts';
import type { Random } from './random.ts';
import { type Scene, throughStorm } from './scene.ts';

/** The faults of one lane take turns, with about this pause between them. */
const LANES = [
  { faults: WORKER_FAULTS, pause: 3000 },
  { faults: SERVER_FAULTS, pause: 6000 },
  { faults: REQUEST_FAULTS, pause: 300 },
  { faults: WATCH_FAULTS, pause: 5000 },
  { faults: WORKFLOW_FAULTS, pause: 1300 },
  { faults: EDIT_FAULTS, pause: 450 },
  { faults: EDIT_FAULTS, pause: 450 },
  { faults: SELF_HEAL_FAULTS, pause: 1500 },
];

export class Storm {
  /** How many faults of each kind have taken effect. */
  readonly counts = new Map(LANES.flatMap(({ faults }) => Object.keys(faults).map((kind) => [kind, 0])));
  /** The decks last from round to round, so that every kind has its turn. */
  readonly #lanes;

  constructor(random: Random) {
    this.#lanes = LANES.map(({ faults, pause }, lane) => ({
      pause,
      next: random.fork(lane).deck(Object.entries(faults)),
    }));
  }

  get total() {
    return [...this.counts.values()].reduce((sum, count) => sum + count);
  }

  /** Resolves, when no fault is in force any more, with the time at which the last one ended. */
  async run(scene: Scene, random: Random) {
    let lastEnd = 0;
    const lanes = this.#lanes.map(({ pause, next }, lane) => {
      const choices = random.fork(lane);
      return throughStorm(scene, choices, pause, async () => {
        const [kind, inject] = next();
        const started = Date.now();
        if (!(await inject(scene, choices))) return;
        lastEnd = Date.now();
        this.counts.set(kind, this.counts.get(kind)! + 1);
        scene.note(`fault: ${kind}, for the last ${lastEnd - started} ms`);
      });
    });
    await Promise.all(lanes);
    return lastEnd;
  }
}
