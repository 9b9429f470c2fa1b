// `npm run chaos`: see `--help`.
// oxlint-disable-next-line import/no-unassigned-import -- keeps the user's clusters and Temporal out of reach
import '../support/isolate.ts';
import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { formatCauses, formatRound, formatSummary } from './report.ts';
import { startStage } from './stage.ts';
import { type RoundPlan, type RoundResult, Suite, violationsOf } from './suite.ts';

// The servers are Go programs, which otherwise spend much of the cores' time collecting garbage.
process.env.GOGC ??= '300';

const STORM = 45_000;
/** It outlasts a freeze or a silent watch that begins as the storm ends. */
const CALM = 35_000;
const SABOTAGED: RoundPlan = { storm: 0, patience: 15_000, sabotage: true };

/** How many objects of a round have their part of the journal printed. */
const MOST_EXPLAINED = 3;

const upTo = (most: number) => (text: string) => {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${most}.`);
};

const options = new Command('npm run chaos --')
  .description('Injects faults into servers and workers of its own, and checks that no workload is stranded.')
  .option('--seed <n>', 'decides the choices, though not the timing (default: a random one)', upTo(2 ** 32))
  .addOption(new Option('--rounds <n>', 'run this many rounds').argParser(upTo(1000)).conflicts('faults'))
  .option('--faults <n>', 'run rounds until this many faults have taken effect', upTo(100_000), 1000)
  .option('--workloads <n>', 'the number of workloads', upTo(1000), 160)
  .option('--patience <seconds>', 'how long an object may stay wrong after the last fault and hold', upTo(3600), 90)
  .option('--calm', 'check the held sizes in every round, not only in every fourth')
  .option('--sabotage', 'run one round in which the restore is broken, which must fail')
  .option('--journal', 'keep the journal of every round, not only of those that fail')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

const { seed = randomInt(1, 1_000_000), workloads, faults, rounds = options.sabotage ? 1 : undefined } = options;
console.log(`Seed ${seed}, ${workloads} workloads, load ${loadavg()[0]!.toFixed(1)}`);
const started = Date.now();
const stage = await startStage();
const suite = new Suite(stage, { seed, workloads });
const results: RoundResult[] = [];
let journals: string | undefined;
try {
  while (rounds === undefined ? suite.storm.total < faults : results.length < rounds) {
    const calm = options.calm || results.length % 4 === 1 ? CALM : undefined;
    const isGentle = results.length % 3 === 2;
    const result = await suite.round(
      options.sabotage ? SABOTAGED : { storm: STORM, isGentle, calm, patience: options.patience * 1000 },
    );
    results.push(result);
    console.log(formatRound(result));
    if (violationsOf(result).length === 0 && !options.journal) continue;
    console.log(formatCauses(result, MOST_EXPLAINED));
    journals ??= mkdtempSync(join(tmpdir(), 'kubetide-journal-'));
    const file = join(journals, `round-${result.round}.log`);
    writeFileSync(file, result.journal.lines.join('\n'));
    for (const [name, lines] of result.causes)
      writeFileSync(file.replace(/log$/, `${encodeURIComponent(name)}.log`), lines.join('\n'));
    console.log(`  Every request, fault and version is in ${file}, and each object's part in a file beside it.`);
  }
} finally {
  console.log(formatSummary(seed, suite.storm.counts, results, Date.now() - started));
  suite.stop();
  await stage.stop();
}
process.exit(results.flatMap(violationsOf).length === 0 ? 0 : 1);
