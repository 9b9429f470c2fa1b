// What the commands that steer policies share.
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Option } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import type { Kubetide } from '../client.ts';
import { isFailure, KubetideError } from '../domain/errors.ts';
import type { FleetInspection } from '../domain/holds/inspection.ts';
import { addCounts, describeCounts } from '../domain/holds/results.ts';
import type { Policy } from '../domain/policy/schema.ts';
import type { PolicyStatus } from '../domain/policy/state.ts';
import { printable } from '../domain/text.ts';
import { EXIT } from './exit.ts';
import type { LoadedPolicy } from './files/policies.ts';
import { withProgress } from './progress.ts';
import { hasTrouble, problemLines, remarks } from './render/results.ts';
import { when } from './render/time.ts';

/** On a policy's metadata: the set that `apply --set` put it in. */
const SET_LABEL = 'kubetide.dev/set';

const SETTLE_TIME = 60_000;

export const setOption = (): Option<'--set <name>'> =>
  new Option('--set <name>', 'mark the policies as members of this set');
export const pruneOption = (): Option<'--prune'> =>
  new Option('--prune', "delete the set's running policies that the files lack");

export function setToPrune({ set, prune }: { set?: string; prune?: true }): string | undefined {
  if (set?.trim() === '' || (prune && set === undefined)) {
    throw new KubetideError(
      'InvalidInput',
      "--set needs a name, and --prune needs --set, so that it deletes no other team's policies",
    );
  }
  return prune && set;
}

/** What a policy selects. If the worker refuses it, the error names its file. */
export async function preview({ policies }: Kubetide, { policy, source }: LoadedPolicy): Promise<FleetInspection> {
  try {
    const inspection = await policies.preview(policy);
    const tooLarge = inspection.clusters
      .flatMap(({ problems }) => problems)
      .find(({ type }) => type === 'LimitExceeded');
    if (tooLarge !== undefined) throw new KubetideError(tooLarge.type, tooLarge.message);
    return inspection;
  } catch (error) {
    throw error instanceof KubetideError && !error.retryable
      ? new KubetideError(error.type, `${source}: ${error.message}`)
      : error;
  }
}

export function inSet(policy: Policy, set: string | undefined): Policy {
  if (set === undefined) return policy;
  return { ...policy, metadata: { ...policy.metadata, labels: { ...policy.metadata.labels, [SET_LABEL]: set } } };
}

export interface Difference {
  name: string;
  action: 'create' | 'change' | 'unchanged' | 'delete';
}

/** How the running policies differ from these. With `prune`, the others of that set are to be deleted. */
export async function differences(
  { policies }: Kubetide,
  wanted: readonly Policy[],
  prune: string | undefined,
): Promise<Difference[]> {
  const current = await pLimit(16).map(wanted, async (policy): Promise<Difference> => {
    const { name } = policy.metadata;
    const running = await policies.status(name).catch((error: unknown) => {
      if (!isFailure(error, 'NotFound')) throw error;
    });
    return {
      name,
      action: !running
        ? 'create'
        : isDeepStrictEqual(running.policy, JSON.parse(JSON.stringify(policy)))
          ? 'unchanged'
          : 'change',
    };
  });
  if (prune === undefined) return current;
  const others = (await policies.list()).filter(({ name }) => !current.some((one) => one.name === name));
  const unreadable = others.find(({ error }) => error !== undefined);
  if (unreadable?.error)
    throw new KubetideError(
      unreadable.error.type,
      `cannot tell whether to prune ${unreadable.name}: ${unreadable.error.message}`,
    );
  const stale = others.filter(({ status }) => status?.policy.metadata.labels?.[SET_LABEL] === prune);
  return [...current, ...stale.map(({ name }): Difference => ({ name, action: 'delete' }))];
}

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

function isTroubled({ clusters, problems, settled: isSettled }: PolicyStatus): boolean {
  return (
    !isSettled ||
    problems.length > 0 ||
    clusters.some((cluster) => cluster.problems.length > 0 || hasTrouble(cluster.counts))
  );
}

/** What a command did to a policy, and what follows. Trouble makes the exit code 3. */
export function outcomeLines(status: PolicyStatus, done: string): string[] {
  if (isTroubled(status)) process.exitCode = EXIT.partlyDone;
  const { name, state, clusters, open, next, attention, problems } = status;
  const counts = describeCounts(addCounts(clusters.map((cluster) => cluster.counts)));
  const calendar = [
    `now: ${open.map((window) => window.name).join(', ') || 'no window'}`,
    ...(next ? [`next: ${next.windows.join(', ') || 'no window'} at ${when(next.at)}`] : []),
  ];
  const details = [
    ...(state === 'removing' ? [] : calendar),
    ...clusters.filter((cluster) => !cluster.settled).map(({ cluster }) => `${cluster} has not had its pass yet`),
    ...problemLines([...problems, ...clusters.flatMap((cluster) => cluster.problems)]),
    ...remarks(attention, ({ error, note, outcome }) => [
      error?.message,
      outcome === 'skipped' ? `skipped: ${note}` : note,
    ]),
  ];
  return [`policy/${name} ${done}: ${counts}`, ...details.map((line) => `  ${line}`)].map((line) => printable(line));
}

/** An argument parser: `shop` and `policy/shop` are the same. */
export function policyName(text: string): string {
  return text.replace(/^policy\//, '');
}
