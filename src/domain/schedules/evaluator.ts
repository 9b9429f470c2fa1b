import { DAY } from '../duration.ts';
import { truncate } from '../text.ts';
import { describeProblem, InvalidFields, type Problem } from '../validate.ts';
import type { ValueOptions } from './options.ts';
import { parseSchedule } from './parse.ts';
import type { Schedule, ScheduleRef } from './schedule.ts';
import { nextSwitchOf, stateAt, type CurrentState, type Transition } from './value.ts';

/** A schedule as a cluster holds it. Nothing in its spec has been checked. */
export interface ScheduleObject extends ScheduleRef {
  uid: string;
  resourceVersion: string;
  generation: number;
  labels: Record<string, string>;
  spec: unknown;
  /** `status.active`. */
  active: boolean;
}

/** A schedule that makes no sense has an error, and no value at all. */
export type Evaluation =
  | { error?: undefined; schedule: Schedule; warning: string | undefined; state: CurrentState }
  | { error: string; state?: undefined };

/** Gives the state of schedules, and works each out again only when its object or its step changes. */
export class Evaluator {
  readonly #options: ValueOptions;
  readonly #known = new WeakMap<ScheduleObject, { since: number; evaluation: Evaluation }>();
  readonly #switches = new WeakMap<ScheduleObject, { until: number; next: Transition | undefined }>();

  constructor(options: ValueOptions) {
    this.#options = options;
  }

  evaluate(object: ScheduleObject, now: number): Evaluation {
    const known = this.#known.get(object);
    if (known && known.since <= now && now < (known.evaluation.state?.until ?? Infinity)) return known.evaluation;
    const evaluation = evaluate(object.spec, this.#options, now);
    this.#known.set(object, { since: now, evaluation });
    return evaluation;
  }

  /** When the schedule next becomes active or inactive, if that is in sight. */
  nextSwitch(object: ScheduleObject, now: number): Transition | undefined {
    const known = this.#switches.get(object);
    if (known !== undefined && now < known.until) return known.next;
    const evaluation = this.evaluate(object, now);
    const next = evaluation.error === undefined ? nextSwitchOf(evaluation.schedule, now) : undefined;
    this.#switches.set(object, { until: next?.at ?? now + DAY, next });
    return next;
  }
}

function evaluate(spec: unknown, options: ValueOptions, now: number): Evaluation {
  try {
    const { schedule, warnings } = parseSchedule(spec, options);
    return { schedule, warning: oneLine(warnings) || undefined, state: stateAt(schedule, now) };
  } catch (error) {
    if (error instanceof InvalidFields) return { error: oneLine(error.problems) };
    throw error;
  }
}

function oneLine(problems: readonly Problem[]): string {
  return truncate(problems.map(describeProblem).join('; '), 400);
}
