// What `kubetide doctor` says about a cluster's resources.
import type { Check } from '../doctor/check.ts';
import { plural, someOf } from '../text.ts';
import { conditionOf } from './answer.ts';
import { describeResource } from './names.ts';
import { isChange, type OwnResource } from './resource.ts';
import { isVerified, type Admission, type AdmissionFlaw } from './verified.ts';

const APPLY = 'Install it with the chart, or with "kubectl apply --server-side -f deploy/resources".';

const FLAWS: Readonly<Record<AdmissionFlaw, { why: string; fix: string }>> = {
  unserved: { why: 'Kubernetes has admission policies only from 1.30', fix: `Upgrade the cluster. ${APPLY}` },
  missing: { why: 'the admission policy "kubetide" or its binding is missing', fix: APPLY },
  weakened: {
    why: 'the admission policy "kubetide" or its binding only warns, ignores failures, or exempts something',
    fix: `Delete both. ${APPLY}`,
  },
  unreadable: {
    why: 'the admission policy "kubetide" may not be read',
    fix: "Bind the role kubetide-controller to the worker's account with a ClusterRoleBinding.",
  },
};

export function namesCheck({ since, flaw }: Admission, resources: readonly OwnResource[]): Check {
  const check = 'names';
  if (flaw !== undefined) {
    const { why, fix } = FLAWS[flaw];
    return { check, status: 'warn', message: `names are unverified and no approval counts: ${why}`, fix };
  }
  const older = resources.filter((one) => isChange(one) && !one.status.finished && !isVerified(one, since));
  if (older.length === 0)
    return { check, status: 'ok', message: 'the API server verifies the names in Resizes and Wakes' };
  return {
    check,
    status: 'warn',
    message: `names are unverified and no approval counts on what is older than the admission policy: ${someOf(older.map(describeResource))}`,
    fix: 'Create anew whichever needs a verified name.',
  };
}

/** A resource that no worker has looked at for this long is not being followed. */
const UNSEEN_TIME = 60_000;

export function resourcesCheck(resources: readonly OwnResource[], now: number): Check {
  const check = 'resources';
  const unseen = resources.filter(({ status, createdAt }) => !status.conditions && now > createdAt + UNSEEN_TIME);
  if (unseen.length > 0) {
    const fix = 'Start a worker with the role kubetide-controller for this cluster, or read its log.';
    return { check, status: 'fail', message: `no worker follows ${someOf(unseen.map(describeResource))}`, fix };
  }
  const stalled = resources.filter((one) => conditionOf(one, 'Stalled') && !(isChange(one) && one.status.finished));
  if (stalled.length === 0)
    return { check, status: 'ok', message: `none is Stalled, of ${plural(resources.length, 'resource')}` };
  const fix = '"kubectl get kubetide -A -o wide" gives each cause.';
  return { check, status: 'warn', message: `Stalled: ${someOf(stalled.map(describeResource))}`, fix };
}

export function unlistedCheck(cause: string): Check {
  const fix = 'A worker that is to follow them needs the role kubetide-controller, through a ClusterRoleBinding.';
  return { check: 'resources', status: 'warn', message: `the resources cannot be listed: ${cause}`, fix };
}
