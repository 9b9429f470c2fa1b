// Which faults run side by side, and how often.
import { AGENT_FAULTS } from './faults/agents.ts';
import { EDIT_FAULTS, LAST_EDIT_FAULTS, SELF_HEAL_FAULTS } from './faults/edits.ts';
import { requestFaults, WATCH_FAULTS } from './faults/network.ts';
import { SERVER_FAULTS, WORKER_FAULTS } from './faults/processes.ts';
import { RESTORE_FAULTS } from './faults/restore.ts';
import { LAST_SCALER_FAULTS, SCALER_FAULTS } from './faults/scalers.ts';
import { WAKER_FAULTS } from './faults/wakers.ts';
import { WORKFLOW_FAULTS } from './faults/workflows.ts';
import type { Random } from './random.ts';
import { type Scene, throughStorm } from './scene.ts';

/**
 * The faults of one series take turns, with about this pause between them. A general one may befall any object. The
 * heavy ones together leave kubetide little time to act.
 */
const SERIES = [
  { area: 'Workers', faults: WORKER_FAULTS, pause: 3000, isGeneral: true, isHeavy: true },
  { area: 'Servers', faults: SERVER_FAULTS, pause: 6000, isGeneral: true, isHeavy: true },
  { area: 'Requests', faults: requestFaults(0), pause: 150, isHeavy: true },
  { area: 'Requests', faults: requestFaults(1), pause: 150, isHeavy: true },
  { area: 'Watches', faults: WATCH_FAULTS, pause: 3000, isGeneral: true },
  { area: 'Workflows', faults: WORKFLOW_FAULTS, pause: 1300 },
  { area: 'Workloads', faults: EDIT_FAULTS, pause: 450 },
  { area: 'Workloads', faults: EDIT_FAULTS, pause: 450 },
  { area: 'Workloads', faults: LAST_EDIT_FAULTS, pause: 1500 },
  { area: 'Workloads', faults: SELF_HEAL_FAULTS, pause: 1500 },
  { area: 'Workloads', faults: RESTORE_FAULTS, pause: 12_000 },
  { area: 'Scalers', faults: SCALER_FAULTS, pause: 400 },
  { area: 'Scalers', faults: LAST_SCALER_FAULTS, pause: 1500 },
  { area: 'Agents', faults: AGENT_FAULTS, pause: 2500 },
  { area: 'Wakers', faults: WAKER_FAULTS, pause: 5000 },
];

/** In a gentle storm, the heavy series pause this many times as long. */
const GENTLE = 6;

/** How many faults of each kind have taken effect, by area. */
export type Counts = Record<string, Record<string, number>>;

export class Storm {
  readonly counts: Counts = {};
  /** The decks last from round to round, so that every kind has its turn. */
  readonly #series;

  constructor(random: Random) {
    for (const { area, faults } of SERIES) for (const kind of Object.keys(faults)) (this.counts[area] ??= {})[kind] = 0;
    this.#series = SERIES.map((series, index) => ({
      ...series,
      next: random.fork(index).deck(Object.entries(series.faults)),
    }));
  }

  get total() {
    return Object.values(this.counts)
      .flatMap(Object.values)
      .reduce((sum, count) => sum + count);
  }

  /** Resolves, when no fault is in force any more, with the time at which the last one ended. */
  async run(scene: Scene, random: Random) {
    let lastEnd = 0;
    const running = this.#series.map(({ area, pause, next, isGeneral, isHeavy }, index) => {
      const choices = random.fork(index);
      return throughStorm(scene, choices, scene.isGentle && isHeavy ? pause * GENTLE : pause, async () => {
        const [kind, inject] = next();
        const started = Date.now();
        if (!(await inject(scene, choices))) return;
        lastEnd = Date.now();
        this.counts[area]![kind]!++;
        scene.journal.note(`fault in ${area}: ${kind}, for the last ${lastEnd - started} ms`, isGeneral);
      });
    });
    await Promise.all(running);
    return lastEnd;
  }
}
