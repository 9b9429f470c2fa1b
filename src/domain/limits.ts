import { formatDuration, parseDuration } from './duration.ts';
import { KubetideError } from './errors.ts';
import { matchesGlob } from './glob.ts';
import type { Settings } from './settings.ts';

/** What a worker lets anyone ask for. None of these applies to a release. */
export type Limits = Pick<
  Settings,
  'maxReplicas' | 'maxHold' | 'maxHoldsPerObject' | 'allowedNamespaces' | 'protectedNamespaces' | 'systemNamespaces'
>;

/** The limits alone, for what leaves the worker: its other settings hold addresses. */
export function limitsOf(settings: Limits): Limits {
  const { maxReplicas, maxHold, maxHoldsPerObject, allowedNamespaces, protectedNamespaces, systemNamespaces } =
    settings;
  return { maxReplicas, maxHold, maxHoldsPerObject, allowedNamespaces, protectedNamespaces, systemNamespaces };
}

export function checkReplicas(limits: Limits, field: string, replicas: number): void {
  if (replicas <= limits.maxReplicas) return;
  throw new KubetideError(
    'LimitExceeded',
    `${field}: ${replicas} is above the worker's cap of ${limits.maxReplicas} replicas (--max-replicas)`,
  );
}

export function checkHoldLength(limits: Limits, field: string, length: number): void {
  if (length <= parseDuration(limits.maxHold)) return;
  throw new KubetideError(
    'LimitExceeded',
    `${field}: ${formatDuration(length)} is longer than the worker's longest hold of ${limits.maxHold} (--max-hold)`,
  );
}

/** Why the worker changes nothing in this namespace, if it does not. */
export function namespaceRefusal(limits: Limits, namespace: string): string | undefined {
  const listed = (globs: readonly string[]): boolean => globs.some((glob) => matchesGlob(glob, namespace));
  if (listed(limits.protectedNamespaces)) return `namespace ${namespace} is protected (--protected-namespaces)`;
  if (limits.allowedNamespaces.length === 0 || listed(limits.allowedNamespaces)) return undefined;
  return `namespace ${namespace} is not among the worker's --allowed-namespaces`;
}

export function checkNamespace(limits: Limits, namespace: string): void {
  const refusal = namespaceRefusal(limits, namespace);
  if (refusal !== undefined) throw new KubetideError('Forbidden', refusal);
}

export function needsApprovalIn(
  { approvalNamespaces }: Pick<Settings, 'approvalNamespaces'>,
  namespace: string,
): boolean {
  return approvalNamespaces.some((glob) => matchesGlob(glob, namespace));
}
