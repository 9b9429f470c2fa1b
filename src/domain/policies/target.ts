import * as z from 'zod';
import { isGlob, matchesGlob } from '../glob.ts';
import { apiVersionSchema, clusterGlobSchema, kindOrEverySchema, kindSchema, objectNameSchema } from '../names.ts';
import { OPT_INS } from '../opt-ins.ts';
import { selectorSchema } from '../selector.ts';
import { fields } from '../validate.ts';
import { POLICY_LIMITS } from './limits.ts';
import { givenIn, obeying, type Rule } from './rules.ts';

const namespaceGlobSchema = z
  .string()
  .trim()
  .max(63, 'must be at most 63 characters')
  .regex(/^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$/, 'must be a namespace, a glob such as "preview-*", or "*" for all');

const excludedSchema = z
  .string()
  .trim()
  .max(317, 'is too long')
  .regex(
    /^([-a-z0-9*?]+\/)?[-.a-z0-9*?]+$/,
    'must be NAME or NAMESPACE/NAME in lower case, in which * and ? may stand',
  );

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
  namespace: namespaceGlobSchema.optional().describe('A namespace, a glob such as "preview-*", or "*" for all.'),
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
  exclude: z
    .array(excludedSchema)
    .max(
      POLICY_LIMITS.excludedPerTarget,
      `has more than ${POLICY_LIMITS.excludedPerTarget} entries: use a glob or a label`,
    )
    .optional()
    .describe(
      'Names or globs to leave out: NAME or NAMESPACE/NAME. Among several namespaces, NAME also leaves out a namespace.',
    ),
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
  const stray = target.exclude?.find((entry) => isOutside(entry, target.namespace));
  return [
    [has('clusters') && (has('cluster') || has('clientset')), 'clusters', 'cannot go with cluster or clientset'],
    [!has('namespace') && !has('namespaceSelector'), undefined, 'needs namespace ("*" for all) or namespaceSelector'],
    [has('namespace') && has('namespaceSelector'), 'namespaceSelector', 'cannot go with namespace'],
    [has('kind') && has('kinds'), 'kinds', 'cannot go with kind'],
    [has('name') && has('selector'), 'selector', 'cannot go with name'],
    [has('name') && !has('kind'), 'name', 'needs kind'],
    [has('apiVersion') && !has('kind'), 'apiVersion', 'needs kind'],
    [stray !== undefined, 'exclude', `${stray} is in another namespace than the target: write NAME or NAMESPACE/NAME`],
  ];
}

/** Such an entry is most likely KIND/NAME, and would leave out nothing. */
function isOutside(entry: string, namespace: string = '*'): boolean {
  const [named = '', name] = entry.split('/');
  if (name === undefined) return false;
  return isGlob(named) ? !isGlob(namespace) && !matchesGlob(named, namespace) : !matchesGlob(namespace, named);
}
