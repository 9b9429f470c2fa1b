// How the running policies differ from files, for `plan` and `apply`.
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Kubetide } from '../../client/kubetide.ts';
import { KubetideError, unlessNotFound } from '../../domain/errors.ts';
import type { FleetInspection } from '../../domain/inspect/inspection.ts';
import type { Policy } from '../../domain/policies/schema.ts';
import type { LoadedPolicy } from './files.ts';

/** On a policy's metadata: the set that `apply --set` put it in. */
const SET_LABEL = 'kubetide.dev/set';

export function setToPrune({ set, prune }: { set?: string; prune?: true }): string | undefined {
  if (set?.trim() === '') throw new KubetideError('InvalidInput', '--set needs a name');
  if (prune && set === undefined)
    throw new KubetideError('InvalidInput', "--prune needs --set, so that it deletes no other team's policies");
  return prune && set;
}

/** What a policy selects. If the worker refuses it, the error names its file. */
export async function preview({ policies }: Kubetide, { policy, source }: LoadedPolicy): Promise<FleetInspection> {
  try {
    const running = await policies.status(policy.metadata.name).catch(unlessNotFound);
    const inspection = await policies.preview(policy, running);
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
    const running = await policies.status(name).catch(unlessNotFound);
    if (!running) return { name, action: 'create' };
    // The running one has been through JSON, which drops undefined fields.
    const isSame = isDeepStrictEqual(running.policy, JSON.parse(JSON.stringify(policy)));
    return { name, action: isSame ? 'unchanged' : 'change' };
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
