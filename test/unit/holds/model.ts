// An object as the API server would keep it, so that the rules can be taken through many steps without one.
import type { Edit } from '../../../src/domain/holds/edit.ts';
import { formatLedger, readLedger } from '../../../src/domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../../src/domain/holds/ledger.ts';
import { changedFields, type Manager, type Scalable, type Values } from '../../../src/domain/holds/scalable.ts';
import { planStep, type Step } from '../../../src/domain/holds/step.ts';
import { BUILT_IN_KINDS } from '../../../src/domain/kinds/built-in.ts';
import { sizeFieldsOf } from '../../../src/domain/kinds/fields.ts';

export const NOW = Date.parse('2027-01-04T12:00:00Z');
export const LATER = NOW + 3_600_000;
const LIMITS = { maxReplicas: 1000, maxHoldsPerObject: 32 };
const KINDS = {
  workload: 'Deployment',
  hpa: 'HorizontalPodAutoscaler',
  scaledObject: 'ScaledObject',
  cronJob: 'CronJob',
};
type Shape = keyof typeof KINDS;

/** By the names that the tests and the stored ledgers use. */
export const SHAPES = Object.fromEntries(
  Object.entries(KINDS).map(([name, kind]) => [name, sizeFieldsOf(BUILT_IN_KINDS[kind]).shape]),
);

export const owner = (workflow: string) => ({ install: 'default', workflow });

export function objectOf(shape: Shape, values: Values, more: Partial<Scalable> = {}): Scalable {
  return {
    apiVersion: 'apps/v1',
    kind: KINDS[shape],
    namespace: 'shop',
    name: 'web',
    uid: 'u',
    shape: SHAPES[shape],
    values,
    labels: {},
    managers: [],
    ...more,
  };
}

export class Model {
  object: Scalable;
  now = NOW;
  limits = LIMITS;
  /** The bounds of the HPA that it is under. */
  hpa?: Values;
  /** Makes those the bounds of a ScaledObject, whose trigger fails. */
  isUnderKeda = false;
  writes = 0;
  /** Whether any manager owns the size. A `/scale` write of zero ends that, and only a deploy brings it back. */
  isOwned = true;
  /** What a mutating webhook does to kubetide's writes. */
  webhook = (values: Values) => values;

  constructor(shape: Shape, values: Values, more: Partial<Scalable> = {}) {
    this.object = objectOf(shape, values, more);
  }

  get ledger() {
    return readLedger(this.object).ledger;
  }

  get values() {
    return this.object.values;
  }

  /** Takes steps until the edit holds, and returns the last plan. */
  edit(edit: Edit) {
    for (let steps = 0; steps < 8; steps++) {
      const plan = planStep(this.object, edit, {
        now: this.now,
        limits: this.limits,
        scaler: this.hpa && {
          shape: this.isUnderKeda ? SHAPES.scaledObject : SHAPES.hpa,
          values: this.hpa,
          planned: this.hpa,
          baseline: this.hpa,
        },
      });
      if (plan.step === undefined) return plan;
      if (plan.step.type === 'tidy' && !plan.step.last) {
        this.object = { ...this.object, managers: this.#managersAfter(plan.step, this.values) };
        continue;
      }
      this.writes++;
      const marks = plan.step.type === 'write' ? formatLedger(this.object, plan.step.ledger) : undefined;
      const values = marks ? this.webhook(plan.values) : plan.values;
      const labels = marks ? { [HELD_LABEL]: marks.label } : {};
      this.object = {
        ...this.object,
        values,
        managers: this.#managersAfter(plan.step, plan.values),
        labels,
        ledgerText: marks?.annotation,
        downscaled: undefined,
      };
    }
    throw new Error('the steps do not come to an end');
  }

  /** A write takes the fields that it asks to change, and a tidy gives them back. */
  #managersAfter(step: Step, values: Values): Manager[] {
    const others = this.object.managers.filter(({ manager }) => manager !== 'kubetide');
    if (step.type === 'tidy') return [...others.filter(({ fields }) => fields.length > 0), ...step.managers];
    const moved = changedFields(this.object.shape, this.values, values);
    if (moved.length === 0) return this.object.managers;
    return [
      ...others.map((other) => ({ ...other, fields: other.fields.filter((field) => !moved.includes(field)) })),
      { manager: 'kubetide', operation: 'Update', apiVersion: 'v1', fields: moved },
    ];
  }

  hold(workflow: string, ask: object, more: object = {}) {
    return this.edit({ owner: owner(workflow), holds: [{ id: workflow, ask, until: LATER, ...more }] });
  }

  release(workflow: string) {
    return this.edit({ owner: owner(workflow), holds: [] });
  }

  /** A pass by someone who has no hold here. */
  pass() {
    return this.edit({ owner: owner('bystander') });
  }

  /** Someone else's write: a deploy, or with `subresource` a scale. */
  set(values: Values, manager = 'helm', subresource?: string) {
    this.isOwned = subresource === undefined || (this.isOwned && values.replicas !== 0);
    const fields = this.isOwned ? (Object.keys(values) as never) : [];
    const managers = [{ manager, operation: 'Update', apiVersion: 'v1', subresource, fields }];
    this.object = { ...this.object, values: { ...this.values, ...values }, managers };
    return this.pass();
  }

  scale(replicas: number, manager = 'kubectl') {
    return this.set({ replicas }, manager, 'scale');
  }

  rollBack(ledgerText?: string) {
    this.object = { ...this.object, ledgerText };
  }
}
