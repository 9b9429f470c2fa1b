// `npm run chaos`: see `--help`.
// oxlint-disable-next-line import/no-unassigned-import -- keeps the user's clusters and Temporal out of reach
import '../support/isolate.ts';
import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { formatRound, formatSummary } from './report.ts';
import { startStage } from './stage.ts';
import { type RoundPlan, type RoundResult, Suite, violationsOf } from './suite.ts';

const STORMY: RoundPlan = { storm: 45_000, patience: 90_000 };
/** The calm outlasts a freeze or a silent watch that begins as the storm ends. */
const WITH_CALM: RoundPlan = { ...STORMY, calm: 35_000 };
const SABOTAGED: RoundPlan = { storm: 0, patience: 15_000, sabotage: true };

const upTo = (most: number) => (text: string) => {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${most}.`);
};

const options = new Command('npm run chaos --')
  .description('Injects faults into servers and workers of its own, and checks that no workload is stranded.')
  .option('--seed <n>', 'decides the choices, though not the timing (default: a random one)', upTo(2 ** 32))
  .addOption(new Option('--rounds <n>', 'run this many rounds').argParser(upTo(1000)).conflicts('faults'))
  .option('--faults <n>', 'run rounds until this many faults have taken effect', upTo(100_000), 1000)
  .option('--workloads <n>', 'the number of workloads', upTo(1000), 200)
  .option('--sabotage', 'run one round in which the restore is broken, which must fail')
  .option('--journal', 'keep the journal of every round, not only of those that fail')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

const { seed = randomInt(1, 1_000_000), workloads, faults, rounds = options.sabotage ? 1 : undefined } = options;
console.log(`Seed ${seed}, ${workloads} workloads, load ${loadavg()[0]!.toFixed(1)}`);
const stage = await startStage();
const suite = new Suite(stage, { seed, workloads });
const results: RoundResult[] = [];
let journals: string | undefined;
try {
  while (rounds === undefined ? suite.storm.total < faults : results.length < rounds) {
    const result = await suite.round(options.sabotage ? SABOTAGED : results.length % 4 === 1 ? WITH_CALM : STORMY);
    results.push(result);
    console.log(formatRound(result));
    if (violationsOf(result).length === 0 && !options.journal) continue;
    journals ??= mkdtempSync(join(tmpdir(), 'kubetide-journal-'));
    const file = join(journals, `round-${result.round}.log`);
    writeFileSync(file, result.journal.join('\n'));
    console.log(`  Every request, fault and version: ${file}`);
  }
} finally {
  console.log(formatSummary(seed, suite.storm.counts, results));
  suite.stop();
  await stage.stop();
}
process.exit(results.flatMap(violationsOf).length === 0 ? 0 : 1);
