// What applying some files would do to the running policies. `plan` and `apply` both start from it.
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Kubetide } from '../../client/kubetide.ts';
import { KubetideError, unlessNotFound } from '../../domain/errors.ts';
import type { FleetInspection } from '../../domain/inspect/inspection.ts';
import type { DryRunResult, PolicyRequest } from '../../domain/policies/inspection.ts';
import { NOTHING_CHANGES, type Preview } from '../../domain/policies/preview.ts';
import { inSet, refuseTakeOver, setOf } from '../../domain/policies/sets.ts';
import { policyId, type PolicyStatus } from '../../domain/policies/state.ts';
import { countContested, placedTargets } from '../../domain/policies/status.ts';
import { resourceOfWorkflow } from '../../domain/resources/names.ts';
import { warnOfNamesakes } from '../resources/policies.ts';
import { warn } from '../support/output.ts';
import type { LoadedPolicy } from './files.ts';
import type { SetFlags } from './set-flags.ts';

export type SyncAction = 'create' | 'change' | 'unchanged' | 'delete';

/** `review` is `apply` that also finds out what would change size. */
type Purpose = 'apply' | 'review' | 'dry-run' | 'plan';

/** A policy of the files, beside the one of its name that is running. */
export interface ComparedPolicy extends LoadedPolicy {
  running?: PolicyStatus;
  action: SyncAction;
}

export interface CheckedPolicy extends ComparedPolicy {
  inspection: FleetInspection;
  dryRun: DryRunResult;
  /** Empty unless the purpose is `review` or `plan`. */
  preview: Preview;
}

export interface PrunedPolicy extends Pick<CheckedPolicy, 'preview'> {
  name: string;
  running: PolicyStatus;
}

export interface SyncPlan<File = LoadedPolicy> {
  policies: Array<File & CheckedPolicy>;
  /** The policies that `--prune` deletes. */
  pruned: PrunedPolicy[];
}

/** Throws if any policy would be refused, and then names its file. Nothing is written. */
export async function planSync<File extends LoadedPolicy>(
  kubetide: Kubetide,
  files: readonly File[],
  flags: SetFlags,
  purpose: Purpose,
): Promise<SyncPlan<File>> {
  const { policies } = kubetide;
  const isExact = purpose === 'apply' || purpose === 'review';
  const listed = !isExact || flags.prune ? await policies.list() : [];
  // Temporal's list can lag. That would do for a preview, but `apply` must never skip a policy that differs.
  const known = new Map(isExact ? [] : listed.map(({ name, status }) => [name, status]));
  const compared = await pLimit(32).map(files, async (file) => {
    const { name } = file.policy.metadata;
    const running = known.get(name) ?? (await policies.lastSettled(name).catch(unlessNotFound));
    return { ...file, ...compare({ ...file, policy: inSet(file.policy, flags.set) }, running, flags) };
  });

  await warnOfNamesakes(
    kubetide,
    compared.flatMap(({ action, policy }) => (action === 'create' ? policy.metadata.name : [])),
  );

  const names = new Set(files.map(({ policy }) => policy.metadata.name));
  const isPrunable = (name: string): boolean => !names.has(name) && resourceOfWorkflow(policyId(name)) === undefined;
  const others = flags.prune ? listed.filter(({ name }) => isPrunable(name)) : [];
  const pruned = others.flatMap(({ name, status, error }) => {
    if (error) throw new KubetideError(error.type, `cannot tell whether to prune policy/${name}: ${error.message}`);
    return setOf(status.policy) === flags.set ? { name, running: status, preview: NOTHING_CHANGES } : [];
  });
  const checked = await check(kubetide, compared, purpose);
  return { policies: checked, pruned: showsSizes(purpose) ? await withPreviews(kubetide, pruned) : pruned };
}

function showsSizes(purpose: Purpose): boolean {
  return purpose === 'review' || purpose === 'plan';
}

async function withPreviews({ policies }: Kubetide, pruned: readonly PrunedPolicy[]): Promise<PrunedPolicy[]> {
  const answers = await policies.inspect(pruned, ({ name, running }) => ({
    holder: policyId(name),
    read: 'nothing',
    preview: { former: placedTargets(running) },
  }));
  return answers.map(([one, answer]) => ({
    ...one,
    preview: answer.refusal ? { ...NOTHING_CHANGES, problems: [answer.refusal] } : answer.preview,
  }));
}

/** Whether applying it makes a new pass. If not, the outcome is that of the running policy's last one. */
export function causesPass({ action, running }: ComparedPolicy): boolean {
  if (running === undefined) return true;
  return running.state !== 'paused' && (action !== 'unchanged' || countContested(running) > 0);
}

function compare(file: LoadedPolicy, running: PolicyStatus | undefined, { takeOver }: SetFlags): ComparedPolicy {
  const { policy, source } = file;
  if (running === undefined) return { ...file, action: 'create' };
  try {
    if (running.state === 'removing') throw new KubetideError('Conflict', `policy/${running.name} is being deleted`);
    if (!takeOver) refuseTakeOver(running.policy, policy);
  } catch (error) {
    throw error instanceof KubetideError ? new KubetideError(error.type, `${source}: ${error.message}`) : error;
  }
  const set = setOf(running.policy);
  if (set !== undefined && setOf(policy) === undefined)
    warn(`${source}: without --set, this takes policy/${running.name} out of the set ${JSON.stringify(set)}`);
  // The running one has been through JSON, which drops undefined fields.
  const isSame = isDeepStrictEqual(running.policy, JSON.parse(JSON.stringify(policy)));
  return { ...file, running, action: isSame ? 'unchanged' : 'change' };
}

async function check<Compared extends ComparedPolicy>(
  { policies }: Kubetide,
  compared: readonly Compared[],
  purpose: Purpose,
): Promise<Array<Compared & CheckedPolicy>> {
  const requestFor = (one: ComparedPolicy): PolicyRequest => {
    const former = one.running ? placedTargets(one.running) : [];
    const preview = showsSizes(purpose) && causesPass(one) ? { former } : undefined;
    const request = { policy: one.policy, home: one.running?.defaultCluster, preview };
    if (purpose === 'apply' || purpose === 'review')
      return { ...request, read: one.action === 'unchanged' ? 'nothing' : 'totals' };
    return { ...request, read: purpose === 'plan' ? 'targets' : 'totals', dryRun: causesPass(one) ? 'all' : 'later' };
  };
  return (await policies.inspect(compared, requestFor)).map(([one, answer]) => {
    if (answer.refusal) throw new KubetideError(answer.refusal.type, `${one.source}: ${answer.refusal.message}`);
    const tooLarge = [...answer.inspection.clusters, ...(causesPass(one) ? [] : (one.running?.clusters ?? []))]
      .flatMap(({ problems }) => problems)
      .find(({ type }) => type === 'LimitExceeded');
    if (tooLarge) throw new KubetideError(tooLarge.type, `${one.source}: ${tooLarge.message}`);
    return { ...one, ...answer };
  });
}
