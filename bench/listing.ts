// `status`, and an `apply` that changes nothing, with 300 policies against 30.
import { writeFileSync } from 'node:fs';
import { open, policy } from '../test/support/holds.ts';
import { runCli } from '../test/support/worker.ts';
import { type Benchmark, medians, ratio, ROUNDS, timed, withRig } from './harness.ts';
import { BARE, Fleet } from './support/fleet.ts';

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', 300).create();
    const window = open('rush', { atLeast: 3 });
    const file = `${rig.cluster.kubeconfig}-policies.yaml`;
    const cli = async (...args: string[]) => {
      const { code, stderr } = await runCli(rig.env, args);
      if (code !== 0) throw new Error(`${args[0]} exited with ${code}: ${stderr}`);
    };
    const timesWith = async (count: number) => {
      const policies = fleet.names
        .slice(0, count)
        .map((name) => policy(name, [{ namespace: 'fleet', kind: 'Deployment', name }], [window]));
      writeFileSync(file, policies.map((one) => JSON.stringify(one)).join('\n---\n'));
      await cli('apply', '-f', file);
      await fleet.quiet();
      return medians(ROUNDS, {
        status: () => timed(() => cli('status')),
        apply: () => timed(() => cli('apply', '-f', file)),
      });
    };
    const [few, many] = [await timesWith(30), await timesWith(300)];
    report(ratio('status with 300 policies, against 30', many.status, few.status, 3));
    report(ratio('an apply that changes nothing, the same', many.apply, few.apply, 3));
  });

export default benchmark;
