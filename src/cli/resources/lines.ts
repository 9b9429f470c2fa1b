// Resources as text.
import { describeAsk } from '../../domain/calendar/asked.ts';
import { isFailure } from '../../domain/errors.ts';
import { conditionOf, resultsOf } from '../../domain/resources/answer.ts';
import { changeSpecOf } from '../../domain/resources/change.ts';
import { describeResource } from '../../domain/resources/names.ts';
import {
  isChange,
  type ChangeResource,
  type OwnResource,
  type PolicyResource,
} from '../../domain/resources/resource.ts';
import type { ChangeSpec } from '../../domain/resources/specs.ts';
import { printable, someOf } from '../../domain/text.ts';
import { resultLines } from '../holds/result-lines.ts';
import { table } from '../support/output.ts';
import { fromNow, when } from '../support/time.ts';
import { shortName } from './report.ts';

/** A resource, and the context that it was read from. */
export type Found<Resource = OwnResource> = Resource & { cluster: string };

const UNSEEN = { reason: 'Unseen', message: 'No worker has looked at it yet.' };

const readyOf = (resource: OwnResource): typeof UNSEEN => conditionOf(resource, 'Ready') ?? UNSEEN;

export function overviewLines(
  policies: ReadonlyArray<Found<PolicyResource>>,
  changes: ReadonlyArray<Found<ChangeResource>>,
): string[] {
  const all = [...policies, ...changes];
  const hasClusters = new Set(all.map(({ cluster }) => cluster)).size > 1;
  const place = ({ cluster, namespace = '' }: Found): string[] => [...(hasClusters ? [cluster] : []), namespace];
  const head = [...(hasClusters ? ['CLUSTER'] : []), 'NAMESPACE'];
  const policyRows = policies.map((policy) => {
    const { openWindows = '', nextChange, targets = '' } = policy.status;
    return [
      ...place(policy),
      policy.name,
      readyOf(policy).reason,
      openWindows,
      nextChange ? fromNow(nextChange) : '',
      targets,
    ];
  });
  const changeRows = changes.map((change) => {
    const spec = specOf(change);
    const until = change.status.accepted?.until;
    const asked = [spec ? describeChange(spec, 2) : '', until ? fromNow(until) : ''];
    const who = [spec?.requestedBy ?? '', checkedOf(change, spec), spec?.reason ?? ''];
    return [...place(change), shortName(change), readyOf(change).reason, ...asked, ...who];
  });
  const troubles = all
    .filter((resource) => conditionOf(resource, 'Ready')?.status !== 'True')
    .map((resource) => printable(`${describeResource(resource)}: ${readyOf(resource).message}`));
  return [
    policies.length === 0
      ? ['There is no policy that you may see.']
      : table([...head, 'POLICY', 'STATUS', 'WINDOWS', 'NEXT', 'TARGETS'], policyRows),
    changes.length === 0
      ? []
      : table([...head, 'HOLD', 'STATUS', 'CHANGE', 'ENDS', 'BY', 'VERIFIED', 'REASON'], changeRows),
    troubles,
  ]
    .filter((block) => block.length > 0)
    .flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

export function resourceLines(resource: Found): string[] {
  const { reason, message } = readyOf(resource);
  const state = labelled({
    Status: `${reason}. ${message}`,
    Pods: conditionOf(resource, 'PodsReady')?.message,
    Workflow: resource.status.workflowId,
  });
  if (!isChange(resource)) {
    const { openWindows = 'no window is open', nextChange, targets } = resource.status;
    const lines = labelled({ Now: openWindows, Next: nextChange && when(nextChange), Targets: targets?.toString() });
    return [titleOf(resource, resource.cluster), ...lines, ...state];
  }
  const { lastAction } = resource.status;
  const results = resultsOf(lastAction, resource.cluster, resource.namespace ?? '');
  const last = lastAction === undefined ? [] : ['', `At its last ${lastAction.action}:`, ...resultLines(results)];
  return [...requestLines(resource, resource.cluster), ...state, ...last];
}

/** All that a Resize or a Wake asks for. */
export function requestLines(resource: ChangeResource, cluster: string): string[] {
  const spec = specOf(resource);
  const isLasting = spec?.permanent || spec?.keep;
  const lines = labelled({
    Asks: spec && describeChange(spec, Infinity),
    Lasts: isLasting ? 'for good' : (spec?.for ?? (spec?.until && `until ${spec.until}`)),
    By: spec?.requestedBy,
    Verified: spec?.requestedBy && (checkedOf(resource, spec) || 'no'),
    Reason: spec?.reason,
  });
  return [titleOf(resource, cluster), ...lines];
}

function titleOf(resource: OwnResource, cluster: string): string {
  return printable(`${describeResource(resource)}, cluster ${cluster}`);
}

function labelled(texts: Record<string, string | undefined>): string[] {
  return Object.entries(texts).flatMap(([label, text]) => (text ? printable(`${label}:`.padEnd(11) + text) : []));
}

/** It has a place of its own, so that no name can pass for it. */
function checkedOf({ status }: ChangeResource, spec: ChangeSpec | undefined): string {
  if (!status.verified || spec?.requestedBy === undefined) return '';
  return spec.approvedBy === undefined ? 'yes' : `yes, approved by ${spec.approvedBy}`;
}

function describeChange({ targets = [{}], min, max, replicas }: ChangeSpec, most: number): string {
  const names = targets.map(({ kind = 'everything', name, selector }) =>
    name === undefined ? `${kind}${selector ? ` with ${selector}` : ''}` : `${kind}/${name}`,
  );
  const size = (min ?? max) === undefined ? (replicas ?? 'awake') : describeAsk({ min, max });
  return `${someOf(names, most)}: ${size}`;
}

/** The status says what is wrong with a bad one. */
function specOf(resource: ChangeResource): ChangeSpec | undefined {
  try {
    return changeSpecOf(resource);
  } catch (error) {
    if (isFailure(error, 'InvalidInput')) return undefined;
    throw error;
  }
}
