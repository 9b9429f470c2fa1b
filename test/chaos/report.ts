import { type RoundResult, violationsOf } from './suite.ts';

const MOST_LISTED = 20;

const seconds = (time: number | undefined) => (time === undefined ? 'never' : `${(time / 1000).toFixed(1)} s`);

export function formatRound(result: RoundResult) {
  const { round, faults, requests, stranded, recovery, held } = result;
  const violations = violationsOf(result);
  const facts = [
    `${faults} faults`,
    `${requests.sent} requests (${requests.failed} failed)`,
    ...(held === undefined ? [] : [`${held.checked} held sizes checked`]),
    `${stranded.length} stranded`,
    `recovery ${seconds(recovery)}`,
  ];
  return [
    `Round ${round}: ${facts.join(', ')}`,
    ...violations.slice(0, MOST_LISTED).map(({ name, problem }) => `  ${name}: ${problem}`),
    ...(violations.length > MOST_LISTED ? [`  and ${violations.length - MOST_LISTED} more`] : []),
  ].join('\n');
}

export function formatSummary(seed: number, counts: ReadonlyMap<string, number>, results: RoundResult[]) {
  const sum = (count: (result: RoundResult) => number | undefined) =>
    results.reduce((total, result) => total + (count(result) ?? 0), 0);
  const recoveries = results.flatMap(({ recovery }) => recovery ?? []).toSorted((a, b) => a - b);
  return [
    '',
    ...[...counts].map(([kind, count]) => `${String(count).padStart(6)}  ${kind}`),
    '',
    `Seed:                 ${seed}`,
    `Faults injected:      ${sum(({ faults }) => faults)}`,
    `Stranded objects:     ${sum(({ stranded }) => stranded.length)}`,
    `Unasked zeros:        ${sum(({ zeros }) => zeros.unasked.length)} of ${sum(({ zeros }) => zeros.seen)} seen` +
      ` (${sum(({ zeros }) => zeros.late)} for a hold that was overdue)`,
    `Wrong held sizes:     ${sum(({ held }) => held?.wrong.length)} of ${sum(({ held }) => held?.checked)} checked` +
      ` (${sum(({ held }) => held?.exact)} with one allowed size)`,
    `Workers that crashed: ${sum(({ crashes }) => crashes.length)}`,
    `Time to recover:      median ${seconds(recoveries[Math.floor(recoveries.length / 2)])},` +
      ` worst ${seconds(recoveries.at(-1))}, over ${recoveries.length} of ${results.length} rounds`,
  ].join('\n');
}
