import type { Counts } from './storm.ts';
import { type RoundResult, violationsOf } from './suite.ts';

const MOST_LISTED = 20;

const seconds = (time: number | undefined) => (time === undefined ? 'never' : `${(time / 1000).toFixed(1)} s`);
const number = (count: number) => count.toLocaleString('en');

export function formatRound(result: RoundResult) {
  const { round, faults, requests, stranded, recovery, held, duration } = result;
  const violations = violationsOf(result);
  const facts = [
    `${faults} faults`,
    `${requests.sent} requests (${requests.failed} failed)`,
    ...(held === undefined ? [] : [`${held.checked} held sizes checked`]),
    `${stranded.length} stranded`,
    `recovery ${seconds(recovery)}`,
  ];
  return [
    `Round ${round} (${seconds(duration)}): ${facts.join(', ')}`,
    ...violations.slice(0, MOST_LISTED).map(({ name, problem }) => `  ${name}: ${problem}`),
    ...(violations.length > MOST_LISTED ? [`  and ${violations.length - MOST_LISTED} more`] : []),
  ].join('\n');
}

/** For each object that is wrong: its versions and ledgers, and the requests and faults that could have reached it. */
export function formatCauses({ causes }: RoundResult, most = Infinity) {
  return [...causes]
    .slice(0, most)
    .flatMap(([name, lines]) => ['', `What happened to ${name}:`, ...lines])
    .join('\n');
}

/** The tables of docs/failures.md. */
export function formatSummary(seed: number, counts: Counts, results: RoundResult[], duration: number) {
  const sum = (count: (result: RoundResult) => number | undefined) =>
    number(results.reduce((total, result) => total + (count(result) ?? 0), 0));
  const share = (check: (result: RoundResult) => { checked: number; wrong: unknown[] } | undefined) =>
    `${sum((result) => check(result)?.wrong.length)} of ${sum((result) => check(result)?.checked)}`;
  const recoveries = results.flatMap(({ recovery }) => recovery ?? []).toSorted((a, b) => a - b);
  const kinds = (area: string) => Object.entries(counts[area]!).map(([kind, count]) => `${kind} ${number(count)}`);
  return `
| Result | Seed ${seed} |
|---|---|
| Faults | ${sum(({ faults }) => faults)} in ${results.length} rounds and ${(duration / 60_000).toFixed(1)} minutes |
| Stranded objects | ${sum(({ stranded }) => stranded.length)} |
| Workloads that were not Ready afterwards | ${sum(({ unready }) => unready.length)} |
| Zeros and other sizes that no hold asked for | ${share(({ sizes }) => sizes)}, of which ${sum(({ zeros }) => zeros.seen)} were zeros (${sum(({ zeros }) => zeros.late)} for an overdue hold) |
| Wakes under a scaler at a wrong size | ${share(({ wakes }) => wakes)} |
| Wakes and sleeps out of order | ${share(({ order }) => order)} |
| Sleeps that a learnt lead ended too early | ${share(({ leads }) => leads)}, of which ${sum(({ earlyWakes }) => earlyWakes)} ended early at all |
| Calls to a sleeping Service that were lost or doubled, and slices that were left | ${share(({ calls }) => calls)} |
| Calm spells in which no caller was served | ${share(({ served }) => served)} |
| Resizes that came back after an edit or a \`keep\` | ${share(({ endedResizes }) => endedResizes)} |
| Wrong sizes while held, checked in a calm spell | ${share(({ held }) => held)}, of which ${sum(({ held }) => held?.exact)} had one allowed size |
| Agents' ids that were lost, or came back | ${share(({ ids }) => ids)} |
| Resources whose status or workflow was wrong in the end | ${share(({ resources }) => resources)} |
| Workers and wakers that crashed | ${sum(({ crashes }) => crashes.length)} |
| Time until every size is right | median ${seconds(recoveries[Math.floor(recoveries.length / 2)])}, worst ${seconds(recoveries.at(-1))} |

| Faults in | Kinds |
|---|---|
${Object.keys(counts)
  .map((area) => `| ${area} | ${kinds(area).join(', ')} |`)
  .join('\n')}`;
}
