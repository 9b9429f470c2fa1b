// When a target's size next changes, found by making in memory the passes that its owners will make.
import { calendarAt } from '../calendar/calendar.ts';
import { closedSleeps } from '../calendar/closed-sleeps.ts';
import type { Claim, PassMemory, Sizes } from '../holds/claim.ts';
import { annotatedOf, holdsOf } from '../holds/decide.ts';
import { earlyClaims, nextEarlyStart } from '../holds/early-start.ts';
import { ledgersOf, shapeOf, valuesOf, type Group } from '../holds/group.ts';
import { isCeiling, isManualWake, NOBODY, type Hold } from '../holds/hold.ts';
import { latestUntil } from '../holds/ledger.ts';
import { isWaitingForOrder } from '../holds/order.ts';
import { describeSizes, toSizes } from '../holds/results.ts';
import type { NamespaceInfo } from '../holds/select.ts';
import { WAKE_HOLD_ID, wakeKey } from '../holds/wake-until.ts';
import { toIso } from '../instant.ts';
import type { Risk } from '../kinds/entry.ts';
import type { Limits } from '../limits.ts';
import type { Policy } from '../policies/schema.ts';
import { rulesOf } from '../policies/state.ts';
import { withEarlyStarts, type Lead } from '../readiness/leads.ts';
import { autoRisesAt } from '../readiness/rises.ts';
import { afterPass, holdsOfWindows, onceScaled } from './projection.ts';

export interface Forecast {
  at: string;
  size: Sizes;
  /** The holds that stand from then on, as `policy/NAME WINDOW` or a hold's id. */
  holds: string[];
}

/** One target as a pass would find it. */
export interface LiveTarget {
  group: Group;
  namespace?: NamespaceInfo;
  install: string;
  limits: Limits;
  /** The names of the policies that may put it to sleep during a rollout. */
  duringRollout: string[];
  /** The risks that each policy allows it, by the policy's name. */
  allowed?: Record<string, Risk[] | undefined>;
}

/** The running policies that select the target, each with its workflow's id and the leads of the target's namespace. */
export type Calendars = ReadonlyArray<{ id: string; spec: Policy['spec']; leads?: Lead[] }>;

/** Far enough to pass any number of windows that change nothing for this target, in real use. */
const MOST_EDGES = 500;

export function nextSizeChange(target: LiveTarget, policies: Calendars, now: number): Forecast | null {
  const sizeOf = (group: Group): Sizes => toSizes(onceScaled(shapeOf(group), valuesOf(group)));
  const isOfPolicy = ({ owner }: Hold): boolean =>
    owner?.install === target.install && policies.some(({ id }) => id === owner.workflow);
  const nameOf = (hold: Hold): string =>
    isOfPolicy(hold) && hold.id !== WAKE_HOLD_ID ? `${hold.owner?.workflow} ${hold.id}` : hold.id;
  const owners = policies.map((policy) => ({ ...policy, waits: wakesSince(target, policy) }));
  const waitEnds = ledgersOf(target.group).find((ledger) => isWaitingForOrder(ledger, now))?.waiting?.until;

  let { group } = target;
  for (let at = now, edges = 0; at < Infinity && edges < MOST_EDGES; edges++) {
    const calendars = owners.map((owner) => ({ ...owner, ...calendarAt(owner.spec, at) }));
    const earlyStarts: number[] = [];
    for (const { id, spec, open, waits, leads = [] } of calendars) {
      const onTime: Claim = {
        type: 'policy',
        owner: id,
        mode: 'place',
        targets: [],
        holds: holdsOfWindows([...open, ...closedSleeps(spec.windows, open)]),
        policy: rulesOf(spec),
      };
      const early = leads.length === 0 ? onTime : withEarlyStarts(onTime, autoRisesAt(spec, open, at), leads);
      const [claim = onTime] = earlyClaims(early, at).values();
      earlyStarts.push(nextEarlyStart(early, at));
      const isThis = (name: string): boolean => id.endsWith(`/${name}`);
      const allow = Object.entries(target.allowed ?? {}).find(([name]) => isThis(name))?.[1];
      const selected = { duringRollout: target.duringRollout.some(isThis), allow };
      const owner = { install: target.install, workflow: id };
      group = afterPass(
        group,
        { ...target, type: 'claim', claim, owner, context: '', selected, inDoubt: false, waits },
        at,
      );
    }
    const evict = (hold: Hold): boolean => hold.until <= at && !isManualWake(hold);
    group = afterPass(group, { type: 'edit', edit: { owner: NOBODY, evict } }, at);

    const holds = ledgersOf(group).flatMap((ledger) => ledger.holds);
    if (describeSizes(sizeOf(group)) !== describeSizes(sizeOf(target.group)))
      return {
        at: toIso(at === now ? (waitEnds ?? at) : at),
        size: sizeOf(group),
        holds: [...new Set(holds.map(nameOf))],
      };
    const ends = [...holds.map(({ until }) => until), ...ledgersOf(group).map(latestUntil)].filter((end) => end > at);
    at = Math.min(...ends, ...earlyStarts, ...calendars.map(({ nextChange }) => nextChange ?? Infinity));
  }
  return null;
}

/** A policy that holds a ceiling has judged the `wake-until` annotations already, and only it knows when they were set. */
function wakesSince(target: LiveTarget, { id, spec }: Calendars[number]): PassMemory['waits'] {
  const holds = holdsOf(target.group, { install: target.install, workflow: id });
  if (!holds.some(isCeiling)) return {};
  const setAt = (holds.find((hold) => hold.id === WAKE_HOLD_ID)?.until ?? 0) - rulesOf(spec).maxWake;
  return Object.fromEntries(annotatedOf(target.group, target).map((object) => [wakeKey(object) ?? '', setAt]));
}
