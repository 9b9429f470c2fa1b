import * as z from 'zod';
import { GROUP, PLURALS, RESOURCE_KINDS, type ResourceKind } from '../names.ts';
import { namespacedScalingPolicySpec, resizeSpec, scalingPolicySpec, wakeSpec } from '../specs.ts';
import { changeStatusSchema, policyStatusSchema } from '../status-schema.ts';
import { ANY_TYPE, toOpenApi, type CelRule, type Extensions } from './open-api.ts';

interface Definition {
  description: string;
  shortNames?: string[];
  spec: z.ZodType;
  status: z.ZodType;
  columns: object[];
  extensions: Extensions;
}

const rules = (...list: CelRule[]): object => ({ 'x-kubernetes-validations': list });
const keyedBy = (key: string): object => ({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });

/** CEL reserves these words, so Kubernetes gives such fields other names. */
const has = (field: string): string => `has(self.${['for', 'namespace'].includes(field) ? `__${field}__` : field})`;
const needs = (field: string, other: string): CelRule => ({
  rule: `!${has(field)} || ${has(other)}`,
  message: `${field} needs ${other}`,
});
const excludes = (field: string, other: string): CelRule => ({
  rule: `!(${has(field)} && ${has(other)})`,
  message: `${field} cannot go with ${other}`,
});
const either = (field: string, other: string): CelRule => ({
  rule: `${has(field)} != ${has(other)}`,
  message: `needs either ${field} or ${other}`,
});

const TARGET_RULES = [excludes('selector', 'name'), needs('name', 'kind'), needs('apiVersion', 'kind')];

const EXCEPT = rules({
  rule: `!${has('calendar')}`,
  message: 'calendar names a file, which the cluster cannot read: put it in a ConfigMap, and name that in configMap',
});

const POLICY: Extensions = {
  'spec.except': EXCEPT,
  'spec.windows': keyedBy('name'),
  'spec.windows[]': rules(
    needs('from', 'until'),
    needs('until', 'from'),
    { rule: `!${has('cron')} || ${has('for')} || ${has('untilCron')}`, message: 'cron needs for or untilCron' },
    needs('untilCron', 'cron'),
    excludes('untilCron', 'for'),
    { rule: '!has(self.untilWoken) || !self.untilWoken || has(self.atMost)', message: 'untilWoken needs atMost: 0' },
    needs('for', 'cron'),
    excludes('cron', 'from'),
    excludes('except', 'from'),
    {
      rule: `!${has('lead')} || ${has('atLeast')} || self.lead.matches('(?i)^ *auto *$')`,
      message: 'lead needs atLeast, unless it is auto',
    },
    needs('ramp', 'lead'),
    {
      rule: `${['atLeast', 'atMost', 'min', 'max', 'awake'].map(has).join(' || ')}`,
      message: 'asks for nothing: add atLeast, atMost, min, max or awake',
    },
  ),
  'spec.windows[].except': EXCEPT,
  'status.accepted.policy': { ...ANY_TYPE, properties: undefined, required: undefined },
};

const EVERY_KIND: Extensions = {
  '': rules({ rule: 'size(self.metadata.name) <= 63', message: 'metadata.name must be at most 63 characters' }),
  // Without this, Flux takes a new object for done before any worker has seen it.
  status: { default: { observedGeneration: -1 } },
  'status.conditions': keyedBy('type'),
};

const column = (name: string, jsonPath: string, more: object = {}): object => ({
  name,
  type: 'string',
  jsonPath,
  ...more,
});
const ofCondition = (type: string, field: string): string => `.status.conditions[?(@.type=="${type}")].${field}`;

function columnsAround(own: object[]): object[] {
  return [
    column('Ready', ofCondition('Ready', 'status')),
    column('Status', ofCondition('Ready', 'reason')),
    column('Targets', '.status.targets', { type: 'integer' }),
    ...own,
    column('Age', '.metadata.creationTimestamp', { type: 'date' }),
    column('Pods ready', ofCondition('PodsReady', 'status'), { priority: 1 }),
    column('Message', ofCondition('Ready', 'message'), { priority: 1 }),
  ];
}

const policy = {
  status: policyStatusSchema,
  columns: columnsAround([column('Open windows', '.status.openWindows'), column('Next change', '.status.nextChange')]),
};

const change = {
  status: changeStatusSchema,
  columns: columnsAround([
    column('Until', '.status.accepted.until'),
    column('Requested by', '.spec.requestedBy'),
    column('Verified', '.status.verified', { type: 'boolean' }),
  ]),
};

const DEFINITIONS: Readonly<Record<ResourceKind, Definition>> = {
  ScalingPolicy: {
    ...policy,
    description: 'Scales workloads in any namespace by a calendar, and puts their sizes back.',
    shortNames: ['spol'],
    spec: scalingPolicySpec,
    extensions: {
      ...POLICY,
      'spec.targets[]': rules(
        either('namespace', 'namespaceSelector'),
        excludes('clusters', 'cluster'),
        excludes('clusters', 'clientset'),
        excludes('kinds', 'kind'),
        ...TARGET_RULES,
      ),
    },
  },
  NamespacedScalingPolicy: {
    ...policy,
    description: 'Scales workloads in its own namespace by a calendar, and puts their sizes back.',
    shortNames: ['nspol'],
    spec: namespacedScalingPolicySpec,
    extensions: { ...POLICY, 'spec.targets[]': rules(excludes('kinds', 'kind'), ...TARGET_RULES) },
  },
  Resize: {
    ...change,
    description: 'Changes the size of workloads once, for a while or for good. Deleting it reverts it.',
    spec: resizeSpec,
    extensions: {
      spec: rules(
        {
          rule: 'has(self.replicas) != (has(self.min) || has(self.max))',
          message: 'needs either replicas, or min or max',
        },
        { rule: '!has(self.min) || !has(self.max) || self.min <= self.max', message: 'min is above max' },
        {
          rule: `[${has('for')}, has(self.until), has(self.permanent) && self.permanent].exists_one(given, given)`,
          message: 'needs one of for, until and permanent',
        },
      ),
      'spec.targets[]': rules(either('name', 'selector')),
    },
  },
  Wake: {
    ...change,
    description: "Lifts policies' ceilings in its namespace for a while. Deleting it ends it.",
    spec: wakeSpec,
    extensions: { spec: rules(either('for', 'until')), 'spec.targets[]': rules(...TARGET_RULES) },
  },
};

export function definitions(): object[] {
  return RESOURCE_KINDS.map((kind) => {
    const { description, shortNames, spec, status, columns, extensions } = DEFINITIONS[kind];
    const schema = z.object({ spec, status: status.optional() }).describe(description);
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${PLURALS[kind]}.${GROUP}` },
      spec: {
        group: GROUP,
        scope: kind === 'ScalingPolicy' ? 'Cluster' : 'Namespaced',
        names: { kind, plural: PLURALS[kind], singular: kind.toLowerCase(), shortNames, categories: ['kubetide'] },
        versions: [
          {
            name: 'v1',
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: columns,
            schema: { openAPIV3Schema: toOpenApi(schema, { ...EVERY_KIND, ...extensions }) },
          },
        ],
      },
    };
  });
}
