// Waiting for a policy's pass, and saying what came of it.
import { setTimeout as delay } from 'node:timers/promises';
import type { Kubetide } from '../../client/kubetide.ts';
import type { Outcome } from '../../domain/holds/claim.ts';
import { addCounts, describeCounts, describeWait } from '../../domain/holds/results.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
import { isTroubled, problemsOf } from '../../domain/policies/status.ts';
import { plural, printable } from '../../domain/text.ts';
import { EXIT } from '../support/exit.ts';
import { withProgress } from '../support/progress.ts';
import { problemLines, remarks } from '../holds/result-lines.ts';
import { when } from '../support/time.ts';
import { describeNextEdge, describeOpenWindows } from './window-lines.ts';

const SETTLE_TIME = 60_000;

/** The status once every cluster has had its pass, or as it stands after a minute. */
export async function settled({ policies }: Kubetide, first: PolicyStatus): Promise<PolicyStatus> {
  let status = first;
  const poll = async (): Promise<PolicyStatus> => {
    for (const deadline = Date.now() + SETTLE_TIME; !status.settled && Date.now() < deadline;) {
      await delay(150);
      status = await policies.status(first.name);
    }
    return status;
  };
  return withProgress(poll(), () => Promise.resolve(describeProgress(status)));
}

export function describeProgress({ name, clusters }: PolicyStatus): string {
  const done = clusters.filter((cluster) => cluster.settled).length;
  const problem = clusters.flatMap(({ problems }) => problems)[0];
  const counts = describeCounts(addCounts(clusters.map((cluster) => cluster.counts)));
  return `${name}: ${done} of ${clusters.length} clusters done; ${problem?.message ?? counts}`;
}

function describeNote(outcome: Outcome, note: string): string {
  if (outcome === 'waiting') return describeWait(note);
  return outcome === 'skipped' ? `skipped: ${note}` : note;
}

/** What a command did to a policy, and what follows. Trouble makes the exit code 3. */
export function outcomeLines(status: PolicyStatus, done: string): string[] {
  if (isTroubled(status)) process.exitCode = EXIT.partlyDone;
  const { name, state, clusters, next, attention } = status;
  const calendar = [
    `Now:  ${describeOpenWindows(status)}`,
    ...(next ? [`Next: ${describeNextEdge(status)} at ${when(next.at)}`] : []),
  ];
  const details = [
    ...(state === 'removing' ? [] : calendar),
    ...clusters
      .filter((cluster) => !cluster.settled)
      .map(({ cluster }) => `The cluster ${cluster} is not done yet. The policy keeps trying.`),
    ...problemLines(problemsOf(status)),
    ...remarks(attention, ({ error, note, outcome }) => [error?.message, note && describeNote(outcome, note)]),
  ];
  return [`policy/${name} ${done}: ${describeTargets(status)}`, ...details.map((line) => `  ${line}`)].map((line) =>
    printable(line),
  );
}

/** `3 targets held, 1 failed`. A pass counts what it changed, but that may be the work of an earlier command. */
function describeTargets({ state, clusters }: PolicyStatus): string {
  const counts = addCounts(clusters.map((cluster) => cluster.counts));
  const held = clusters.reduce((sum, cluster) => sum + cluster.held, 0);
  const summary =
    state === 'removing'
      ? `${plural(counts.changed + counts.unchanged, 'target')} released`
      : `${plural(held, 'target')} held`;
  const others = { ...counts, changed: 0, unchanged: 0 };
  return Object.values(others).some((count) => count > 0) ? `${summary}, ${describeCounts(others)}` : summary;
}
