import * as z from 'zod';
import { MAX_INSTANCES } from './agents/ids.ts';
import { positiveDurationSchema } from './duration-schema.ts';
import { isLabelKey } from './labels.ts';
import { clusterGlobSchema, kindSchema, namespaceSchema } from './names.ts';
import { formatSchema } from './notifications/schema.ts';
import { countSchema } from './size.ts';
import { fields } from './validate.ts';

export const DEFAULT_TASK_QUEUE = 'kubetide';

// A setting is also a flag and a variable, so each accepts its value as text.
const count = z.preprocess(
  (value) => (typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
  countSchema,
);
const port = count.pipe(z.number().min(1).max(65_535));
const splitText = (value: unknown): unknown =>
  typeof value === 'string' ? value.split(',').filter((item) => item.trim() !== '') : value;
const list = z.preprocess(splitText, z.array(clusterGlobSchema));
const text = z.string().trim().min(1).max(4096);
const httpUrl = z
  .string()
  .trim()
  .pipe(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }));

/** The worker's settings. `maxReplicas` is the flag `--max-replicas` and the variable `KUBETIDE_MAX_REPLICAS`. */
export const settingsSchema = fields({
  taskQueue: z.string().trim().min(1).max(200).default(DEFAULT_TASK_QUEUE).describe('the Temporal task queue'),
  installId: z
    .string()
    .trim()
    .min(1)
    .max(200)
    .optional()
    .describe('marks the holds of this installation (default: the Temporal namespace)'),

  maxReplicas: count.default(1000).describe('the largest size that may be asked for'),
  maxHold: positiveDurationSchema.default('90d').describe('the longest that a window, resize or wake may hold'),
  maxHoldsPerObject: count.default(32).describe('the most holds on one object'),
  allowedNamespaces: list.default([]).describe('names or globs; no other namespace is changed (default: all)'),
  protectedNamespaces: list.default([]).describe('names or globs of namespaces that are never changed'),
  systemNamespaces: list.default([]).describe('more namespaces that selectors skip without an opt-in'),
  kinds: text.optional().describe('a file or folder of entries that add to the built-in kinds, or replace them'),

  hub: clusterGlobSchema.optional().describe('the context whose ScalingPolicies may name other clusters'),
  tenantKinds: z
    .preprocess(splitText, z.array(kindSchema))
    .default(['Deployment', 'StatefulSet', 'CronJob'])
    .describe('the kinds that namespaced resources may change (default: Deployment,StatefulSet,CronJob)'),
  approvalNamespaces: list.default([]).describe('names or globs of namespaces where large resizes need an approval'),
  approvalTimeout: positiveDurationSchema.default('1h').describe('how long a resize waits for its approval'),
  keepFinished: positiveDurationSchema.default('7d').describe('how long a finished one-off Resize or Wake is kept'),
  onlyResources: z
    .union([z.boolean(), z.stringbool()], 'must be true or false')
    .default(false)
    .describe('change only what a Kubernetes resource asks for'),

  wakerNamespace: namespaceSchema
    .optional()
    .describe('where the wakers of each cluster run (default: its own namespace, or "default")'),

  contexts: list.default([]).describe('names or globs of the kubeconfig contexts to use (default: all)'),
  requestsPerSecond: count.default(0).describe('the most requests a second to each cluster; 0 is no limit'),
  remoteClusters: list.default([]).describe('clusters that other workers serve with --serve-cluster'),
  serveCluster: clusterGlobSchema.optional().describe("run only this cluster's activities, from a queue of its own"),

  httpPort: port.optional().describe('serves /healthz, /readyz and /metrics (default: off)'),
  httpAddress: z
    .string()
    .trim()
    .pipe(z.union([z.ipv4(), z.ipv6()], 'must be an IP address, such as 0.0.0.0'))
    .default('127.0.0.1')
    .describe('the address of that port; 0.0.0.0 or :: is every interface'),
  savingsLabels: z
    .preprocess(splitText, z.array(z.string().trim().refine(isLabelKey, 'must be the key of a label')).max(5))
    .default(['team'])
    .describe('labels of workloads or their namespaces by which savings can be grouped (default: team)'),

  notifyUrl: httpUrl.optional().describe('the webhook that gets the notifications for which no channel is named'),
  notifyFormat: formatSchema.default('slack').describe('what that webhook takes: slack or cloudevents'),
  notifyKeyFile: text.optional().describe('a file with the key that signs what is sent there'),
  notifyChannels: text.optional().describe('a YAML file of named channels, which policies and namespaces pick from'),
  uiUrl: httpUrl.optional().describe('the address of the Temporal UI, for the links in notifications'),

  prometheusUrl: httpUrl.optional().describe("the Prometheus that answers autoscalers' queries"),
  prometheusCaFile: text.optional().describe("the certificate authority of Prometheus (default: the system's)"),
  prometheusTokenFile: text.optional().describe('a file with a bearer token for Prometheus'),
  prometheusHeadersFile: text.optional().describe('a file with more headers for Prometheus, one "Name: value" a line'),
  bcsDriver: httpUrl.optional().describe("the URL of BCS's Mesos driver"),
  bcsClusterId: text
    .regex(/^[-\w.]+$/, 'must be an id such as BCS-MESOS-10001')
    .optional()
    .describe("the BCS cluster's id"),
  bcsCaFile: text.optional().describe("the certificate authority of the BCS driver (default: the system's)"),
  bcsCertFile: text.optional().describe('the client certificate for the BCS driver'),
  bcsKeyFile: text.optional().describe('the key of that certificate'),
  bcsKeyPassphraseFile: text.optional().describe('a file with the passphrase of that key'),
  cadvisorPort: port.optional().describe("cAdvisor's port on every Mesos agent"),
  maxAgentInstances: count
    .refine((most) => most <= MAX_INSTANCES, `must be at most ${MAX_INSTANCES}`)
    .default(MAX_INSTANCES)
    .describe('the most instances of one agent'),
  agentNamespaces: list
    .default([])
    .describe("where to look for agents' records, without cluster-wide rights (default: all)"),
  fabricAddress: z
    .string()
    .trim()
    .regex(/^(\[[\da-f:.]+\]|[\w.-]+):\d{1,5}$/i, 'must be HOST:PORT, such as perper-fabric:40400')
    .optional()
    .describe("HOST:PORT of Perper's Fabric, for agents follow"),
});

export type Settings = z.output<typeof settingsSchema>;

export function clusterTaskQueue(taskQueue: string, context: string): string {
  return `${taskQueue}@${context}`;
}
