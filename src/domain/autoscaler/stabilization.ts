// As in Kubernetes' HPA, a scale down goes no lower than the largest size that was needed within a window of time.
import { formatDuration, parseDuration } from '../duration.ts';
import { toIso } from '../instant.ts';
import type { Decision, DecisionInput } from './decision.ts';
import type { NeededSizes } from './loop.ts';
import { withBehavior } from './options.ts';

/** The decision within the window, and what the next pass must be given as `earlier`. BCS targets have no window. */
export function stabilize(
  decision: Decision,
  earlier: NeededSizes | undefined,
  { spec, target, rules, now }: Pick<DecisionInput, 'spec' | 'target' | 'rules' | 'now'>,
): { decision: Decision; needed?: NeededSizes } {
  if (spec?.scaleTargetRef.apiVersion === undefined || target.block !== undefined) return { decision };
  const size = sizeNeeded(decision, target.size);
  if (size === undefined) return { decision, needed: earlier };

  const { stabilizationWindow } = spec.behavior;
  const window = stabilizationWindow
    ? parseDuration(stabilizationWindow)
    : withBehavior(rules, spec.behavior).scaleDownDelay;
  // After a restart, or a time without readings, the present size may have been needed until a moment ago.
  const hasGap = now - (earlier?.at(-1)?.at ?? -Infinity) > rules.metricLifetime;
  const known = earlier === undefined || hasGap ? [{ size: target.size, at: now }] : earlier;
  const needed = [...known.filter((one) => one.size > size && one.at + window > now), { size, at: now }];

  const to = Math.min(target.size, spec.maxInstance, needed[0]?.size ?? size);
  if (to <= size) return { decision, needed };
  const why = `${to} were needed within the last ${formatDuration(window)}`;
  const until = toIso((needed.findLast((one) => one.size >= to)?.at ?? now) + window);
  const stabilizing = { to: size, until };
  if (decision.action !== 'scale') return { decision: { ...decision, stabilizing }, needed };
  const reason = `${decision.reason}; ${why}`;
  if (to < target.size) return { decision: { ...decision, to, reason }, needed };
  return { decision: { action: 'stay', reason, votes: decision.votes, stabilizing }, needed };
}

/** Undefined if the metrics do not say. */
function sizeNeeded(decision: Decision, present: number): number | undefined {
  if (decision.action === 'scale') return decision.to;
  if (decision.action === 'blocked') return decision.delayed?.to;
  return decision.action === 'stay' ? present : undefined;
}
