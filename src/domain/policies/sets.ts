// A set is the policies that one `apply --set` looks after, such as one team's folder in Git.
import { KubetideError } from '../errors.ts';
import type { Policy } from './schema.ts';

const SET_LABEL = 'kubetide.dev/set';

export function setOf({ metadata }: Policy): string | undefined {
  return metadata.labels?.[SET_LABEL];
}

export function inSet(policy: Policy, set: string | undefined): Policy {
  if (set === undefined) return policy;
  return { ...policy, metadata: { ...policy.metadata, labels: { ...policy.metadata.labels, [SET_LABEL]: set } } };
}

/** Throws if the edit would move the running policy from one set to another. */
export function refuseTakeOver(running: Policy, edit: Policy): void {
  const [owner, newcomer] = [setOf(running), setOf(edit)];
  if (owner === undefined || newcomer === undefined || owner === newcomer) return;
  throw new KubetideError(
    'Conflict',
    `policy/${running.metadata.name} belongs to the set ${JSON.stringify(owner)}. ` +
      `Give yours another name, or pass --take-over to move it to ${JSON.stringify(newcomer)}.`,
  );
}
