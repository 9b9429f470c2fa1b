// The specs of the four kinds. They take their fields from the policy's schema, and the definitions are made from them.
import * as z from 'zod';
import { parseDateTime } from '../calendar/wall-time.ts';
import { positiveDurationSchema } from '../duration-schema.ts';
import { namespaceSchema, objectNameSchema } from '../names.ts';
import { eventRulesSchema, WORKDAYS_DESCRIPTION, type EventRules, type Exceptions } from '../policies/except.ts';
import { POLICY_LIMITS } from '../policies/limits.ts';
import { givenIn, obeying, type Rule } from '../policies/rules.ts';
import { policySchema } from '../policies/schema.ts';
import { targetSchema } from '../policies/target.ts';
import { windowSchema, type PolicyWindow } from '../policies/window.ts';
import { countSchema } from '../size.ts';
import { fields, textAcceptedBy } from '../validate.ts';
import { tenantWakeOnConnectSchema } from '../waker/schema.ts';
import { RESOURCE_LIMITS } from './limits.ts';
import { wellKnownKind } from './target-kinds.ts';

const policy = policySchema.shape.spec.shape;
const { kind, kinds, apiVersion, name, selector, exclude, order } = targetSchema.shape;

const configMap = {
  name: objectNameSchema.describe('The name of the ConfigMap.'),
  key: z.string().min(1).max(253).optional().describe('The key to read. By default, every key.'),
};

export interface Except extends Exceptions {
  events?: EventRules;
  configMap?: { namespace?: string; name: string; key?: string };
  calendar?: string;
}

type PolicyFields = Omit<typeof policy, 'windows' | 'except'> & {
  windows: z.ZodType<Array<Omit<PolicyWindow, 'except'> & { except?: Except }>>;
  except: z.ZodOptional<z.ZodType<Except>>;
  suspend: z.ZodOptional<z.ZodBoolean>;
};

/** The fields that both kinds of policy have. `holidays` says how one names a ConfigMap. */
function policyFields(holidays: z.ZodType<NonNullable<Except['configMap']>>): PolicyFields {
  const except = fields({
    dates: z.array(z.string().max(32)).max(POLICY_LIMITS.dates).optional().describe('Local dates such as 2027-01-01.'),
    workdays: z.array(z.string().max(32)).max(POLICY_LIMITS.dates).optional().describe(WORKDAYS_DESCRIPTION),
    events: eventRulesSchema.optional(),
    configMap: holidays.optional().describe('Holds an iCalendar file, or a date on each line. Changes are followed.'),
    calendar: z.string().max(4096).optional().describe('Refused, since a resource cannot read a file: use configMap.'),
  });
  const window = fields({
    ...windowSchema.shape,
    except: except.optional().describe("Dates on which this window's spans do not start."),
  });
  return {
    ...policy,
    windows: z
      .array(window)
      .min(1)
      .max(POLICY_LIMITS.windows)
      .describe(policy.windows.description ?? ''),
    except: except.optional().describe(policy.except.description ?? ''),
    suspend: z.boolean().optional().describe('Places nothing new, and lets each hold run to the end of its window.'),
  };
}

export const scalingPolicySpec = fields({
  ...policyFields(fields({ ...configMap, namespace: namespaceSchema.describe('The namespace of the ConfigMap.') })),
  enforce: z
    .boolean()
    .optional()
    .describe("The ceilings yield to no tenant's floor, awake window or Resize, and to wakes only for maxWake in all."),
}).describe('What to scale, and when.');

const tenantAllow = z
  .array(z.literal('unfinished-rollout'))
  .max(1)
  .optional()
  .describe('Sleeps a workload although its old revision still serves.');

export const namespacedScalingPolicySpec = fields({
  ...policyFields(fields(configMap)),
  wakeOnConnect: tenantWakeOnConnectSchema.optional(),
  targets: z
    .array(fields({ kind, kinds, apiVersion, name, selector, exclude, order, allow: tenantAllow }))
    .min(1)
    .max(POLICY_LIMITS.targets)
    .optional()
    .describe('The workloads to scale, in this namespace. By default, all its Deployments and StatefulSets.'),
}).describe('What to scale in this namespace, and when.');

const changeTarget = { apiVersion, name, selector };
const nameOrSelector = (target: { name?: string; selector?: string }): Rule => [
  target.name !== undefined && target.selector !== undefined,
  'selector',
  'cannot go with name',
];

const request = {
  for: positiveDurationSchema.optional().describe('How long it lasts, from its creation or approval: 2h.'),
  until: textAcceptedBy(parseDateTime, 64).optional().describe('When it ends, with an offset: 2027-01-04T18:00:00Z.'),
  reason: z.string().trim().max(500).optional().describe('Why. It is shown in Events and in the history.'),
  requestedBy: z
    .string()
    .max(200)
    .optional()
    .describe('Your user name, as `kubectl auth whoami` gives it. The API server refuses any other.'),
};

const resizeFields = fields({
  targets: z
    .array(
      fields({
        kind: kind.unwrap().describe('A built-in kind such as Deployment, or PLURAL.GROUP: rollouts.argoproj.io.'),
        ...changeTarget,
      }).superRefine(obeying((target) => [nameOrSelector(target)])),
    )
    .min(1)
    .max(RESOURCE_LIMITS.targetsPerChange)
    .describe('What to resize, in this namespace. Each has a name or a selector.'),
  min: countSchema.min(1).optional().describe('The lower bound of an HPA or a ScaledObject.'),
  max: countSchema.min(1).optional().describe('The upper bound of an HPA or a ScaledObject.'),
  replicas: countSchema.optional().describe('The replicas of a workload.'),
  permanent: z.boolean().optional().describe('The size never goes back. In place of for or until.'),
  keep: z.boolean().optional().describe('Set it while the resize holds, to make its size permanent.'),
  ...request,
  approvedBy: z
    .string()
    .max(200)
    .optional()
    .describe('The user name of a second person, who sets it. Any other edit must remove it.'),
});

export type ResizeSpec = z.output<typeof resizeFields>;

export const resizeSpec: typeof resizeFields = resizeFields
  .superRefine(obeying(resizeRules))
  .describe('What to resize, to what, and for how long.');

function resizeRules(spec: ResizeSpec): Rule[] {
  const has = givenIn(spec);
  const scalers = spec.targets.filter((target) => wellKnownKind(target.kind)?.isScaler).length;
  const ends = [has('for'), has('until'), spec.permanent].filter(Boolean).length;
  return [
    [has('replicas') === (has('min') || has('max')), undefined, 'needs either replicas, or min or max'],
    [ends !== 1, undefined, 'needs one of for, until and permanent'],
    [has('replicas') && scalers > 0, 'replicas', 'is for workloads: give an autoscaler min or max'],
    [!has('replicas') && scalers < spec.targets.length, 'targets', 'must be HPAs or ScaledObjects to take min or max'],
  ];
}

export const wakeSpec = fields({
  targets: z
    .array(
      fields({ kind, ...changeTarget }).superRefine(
        obeying((target) => [
          nameOrSelector(target),
          [target.name !== undefined && !target.kind, 'name', 'needs kind'],
        ]),
      ),
    )
    .min(1)
    .max(RESOURCE_LIMITS.targetsPerChange)
    .optional()
    .describe('What to wake. By default, all that sleeps in this namespace.'),
  ...request,
})
  .superRefine(
    obeying((spec) => [
      [(spec.for === undefined) === (spec.until === undefined), undefined, 'needs either for or until'],
    ]),
  )
  .describe('What to wake, and for how long.');

/** Either kind of change: a Wake has some of a Resize's fields. */
export type ChangeSpec = Omit<ResizeSpec, 'targets'> & Pick<z.output<typeof wakeSpec>, 'targets'>;
