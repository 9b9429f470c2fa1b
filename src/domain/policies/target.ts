import * as z from 'zod';
import {
  apiVersionSchema,
  clusterGlobSchema,
  kindOrEverySchema,
  kindSchema,
  namespaceSchema,
  objectNameSchema,
} from '../names.ts';
import { OPT_INS } from '../opt-ins.ts';
import { selectorSchema } from '../selector.ts';
import { fields } from '../validate.ts';
import { givenIn, obeying, type Rule } from './rules.ts';

const targetFields = fields({
  clusters: z
    .array(clusterGlobSchema)
    .min(1)
    .max(100)
    .optional()
    .describe('Globs over kubeconfig contexts, such as dev-*.'),
  cluster: clusterGlobSchema
    .optional()
    .describe("A context, or a cluster's name. By default the worker's current context."),
  clientset: clusterGlobSchema.optional().describe('A context. A cluster beside it must agree.'),
  namespace: z
    .union([z.literal('*'), namespaceSchema], 'must be a namespace, or "*" for all')
    .optional()
    .describe('A namespace, or "*" for all.'),
  namespaceSelector: selectorSchema.optional().describe('A label selector over namespaces, such as env=dev.'),
  kind: kindSchema.optional().describe('A kind as kubectl takes it: Deployment, deploy, rollouts.argoproj.io.'),
  kinds: z
    .array(kindOrEverySchema)
    .min(1)
    .max(20)
    .optional()
    .describe('Several kinds, or "*" for all that run pods. By default Deployments and StatefulSets.'),
  apiVersion: apiVersionSchema.optional().describe('Tells apart kinds of the same name, such as apps/v1.'),
  name: objectNameSchema.optional().describe('One object. Needs kind.'),
  selector: selectorSchema
    .optional()
    .describe('A label selector over objects, such as "tier in (web,api),!keep-awake".'),
  order: z.int32().optional().describe('Lower orders wake first and sleep last.'),
  allow: z
    .array(z.enum(OPT_INS))
    .max(OPT_INS.length)
    .optional()
    .describe('Opts in to objects that are skipped for safety.'),
});

export type PolicyTarget = z.output<typeof targetFields>;

export const targetSchema: typeof targetFields = targetFields.superRefine(obeying(targetRules));

function targetRules(target: PolicyTarget): Rule[] {
  const has = givenIn(target);
  return [
    [has('clusters') && (has('cluster') || has('clientset')), 'clusters', 'cannot go with cluster or clientset'],
    [!has('namespace') && !has('namespaceSelector'), undefined, 'needs namespace ("*" for all) or namespaceSelector'],
    [has('namespace') && has('namespaceSelector'), 'namespaceSelector', 'cannot go with namespace'],
    [has('kind') && has('kinds'), 'kinds', 'cannot go with kind'],
    [has('name') && has('selector'), 'selector', 'cannot go with name'],
    [has('name') && !has('kind'), 'name', 'needs kind'],
    [has('apiVersion') && !has('kind'), 'apiVersion', 'needs kind'],
  ];
}
