// 200 policies of 5 targets at one edge, against raw patches of /scale.
import { type Benchmark, ratio, withRig } from './harness.ts';
import { BARE, Fleet } from './support/fleet.ts';

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', 1000).create();
    const selectors = Array.from({ length: 200 }, (_, team) => `team=${team}`);
    // The first is the warm-up.
    const raw = await fleet.baseline().then(() => fleet.baseline());
    // A pass is scheduled at most an eighth of a window ahead, and Temporal needs some seconds for 200.
    const { sleep, wake } = await fleet.night(selectors, { lead: 56_000, length: 48_000 });
    report(ratio('200 policies of 5 targets, one edge', sleep, raw, 3));
    report(ratio('the same, back to the original size', wake, raw, 3));
  });

export default benchmark;
