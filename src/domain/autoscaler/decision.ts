import type { Block } from './loop.ts';
import { withBehavior, type Rules } from './options.ts';
import type { AutoscalerSpec } from './spec.ts';
import type { AutoscalerStatus } from './status.ts';
import type { Target } from './target.ts';
import { voteOf, type Measurements, type Vote } from './votes.ts';

export interface DecisionInput {
  spec?: AutoscalerSpec;
  status: Pick<AutoscalerStatus, 'LastScaleTime' | 'LastScaleOPeratorType'>;
  target: Target;
  measurements: Measurements;
  rules: Rules;
  now: number;
}

type Verdict =
  | { action: 'scale'; from: number; to: number; reason: string }
  | { action: 'stay' | 'wait'; reason: string }
  | ({ action: 'blocked'; delayed?: { to: number; until: string } } & Block);

/** `stay`: the size is right. `wait`: readings are on their way. A block's reason holds no reading, so it is stable. */
export type Decision = Verdict & { votes: Vote[] };

export function decide({ spec, status, target, measurements, rules: defaults, now }: DecisionInput): Decision {
  if (target.block !== undefined) return { action: 'blocked', ...target.block, votes: [] };
  if (spec === undefined) return { action: 'blocked', code: 'Invalid', reason: 'there is no spec', votes: [] };
  const rules = withBehavior(defaults, spec.behavior);
  const votes = spec.metrics.map((metric, index) => voteOf(metric, measurements[index], { spec, target, rules, now }));

  const broken = votes.filter((_, index) => measurements[index]?.badQuery);
  if (broken.length > 0) return { action: 'blocked', code: 'BadQuery', reason: reasonsOf(broken), votes };

  const verdict = withinBounds(spec, target.size) ?? tally(spec, target.size, votes);
  if (verdict.action !== 'scale') return { ...verdict, votes };

  const isUp = verdict.to > verdict.from;
  const ends = delayEnds(status, rules)[isUp ? 'up' : 'down'];
  if (ends === undefined || now >= ends) return { ...verdict, votes };
  const until = new Date(ends).toISOString();
  const reason = `scaling ${isUp ? 'up' : 'down'} is delayed until ${until}`;
  return { action: 'blocked', code: 'Delayed', reason, delayed: { to: verdict.to, until }, votes };
}

/** Up waits only after a scale up. Down waits after any scale. */
export function delayEnds(status: DecisionInput['status'], rules: Rules): { up?: number; down: number } {
  const last = Date.parse(status.LastScaleTime);
  const up = status.LastScaleOPeratorType === 'scaleUp' ? last + rules.scaleUpDelay : undefined;
  return { up, down: last + rules.scaleDownDelay };
}

function withinBounds({ minInstance: min, maxInstance: max }: AutoscalerSpec, from: number): Verdict | undefined {
  if (from > max) return { action: 'scale', from, to: max, reason: `${from} is above the maximum of ${max}` };
  if (from < min) return { action: 'scale', from, to: min, reason: `${from} is below the minimum of ${min}` };
  return undefined;
}

/** One vote is enough to scale up. Scaling down takes them all. */
function tally({ minInstance: min, maxInstance: max }: AutoscalerSpec, from: number, votes: Vote[]): Verdict {
  const cast = (kind: Vote['vote']): Vote[] => votes.filter(({ vote }) => vote === kind);
  const scaleBy = (voters: Vote[]): Verdict => {
    const want = Math.max(...voters.map((voter) => voter.want ?? from));
    const to = Math.min(max, Math.max(min, want));
    const bound = to === want ? '' : `; the ${to < want ? 'maximum' : 'minimum'} is ${to}`;
    return { action: 'scale', from, to, reason: reasonsOf(voters) + bound };
  };
  if (votes.length === 0) return { action: 'blocked', code: 'NoMetrics', reason: 'the spec lists no metrics' };
  if (cast('up').length > 0) return scaleBy(cast('up'));
  if (cast('down').length === votes.length) return scaleBy(votes);
  if (cast('pending').length > 0) return { action: 'wait', reason: reasonsOf(cast('pending')) };
  if (cast('abstain').length > 0) return { action: 'blocked', code: 'NoMetrics', reason: reasonsOf(cast('abstain')) };
  return { action: 'stay', reason: reasonsOf(cast('steady')) };
}

function reasonsOf(votes: readonly Vote[]): string {
  return votes.map(({ metric, reason }) => `${metric}: ${reason}`).join('; ');
}
