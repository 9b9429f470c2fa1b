// 1,000 Deployments at one edge, against raw patches that are guarded and carry a ledger.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Benchmark, mediansOf, ratio, ROUNDS, timed, withRig } from './harness.ts';
import { BARE, Fleet, SIZE } from './support/fleet.ts';

const COUNT = 1000;

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', COUNT).create();
    const one = await mediansOf(ROUNDS, async () => ({
      ...(await fleet.rawGuarded()),
      ...(await fleet.night([undefined], { lead: 6000, length: 10_000 })),
    }));
    const bare = await fleet.baseline();
    report(ratio('1,000 Deployments, edge to the last new size', one.sleep, one.rawSleep, 1.25));
    report(ratio('the same, back to the original size', one.wake, one.rawWake, 1.25));
    report(ratio('for comparison: the first, against raw patches of /scale', one.sleep, bare));
    report(ratio('for comparison: a serial read-then-write loop', await fleet.serial(0), one.rawSleep));
    await fleet.raw(SIZE);
    const scale = ['scale', 'deploy', '-n', 'fleet', '-l', 'team in (0,1,2,3,4,5,6,7,8,9)', `--replicas=${SIZE}`];
    const fifty = await timed(() =>
      promisify(execFile)(rig.kubectl, scale, { env: { ...rig.env, HOME: '/nonexistent' } }),
    );
    report(ratio('for comparison: kubectl scale, from 50 objects', (fifty * COUNT) / 50, one.rawSleep));
  });

export default benchmark;
