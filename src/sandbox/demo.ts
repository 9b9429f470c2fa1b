// A few workloads, and a policy that kubectl applies, whose night lasts a few seconds.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { stringify } from 'yaml';
import * as z from 'zod';
import { HOUR, MINUTE, SECOND } from '../domain/duration.ts';
import { KubetideError } from '../domain/errors.ts';
import { toIso } from '../domain/instant.ts';
import type { PolicyManifest, PolicyWindow } from '../domain/policies/schema.ts';
import { databaseCluster, describeDatabase, startDatabase } from './database.ts';
import type { Admin, Manifest } from './kubernetes/admin.ts';
import type { Kubectl } from './kubernetes/kubectl.ts';
import { workload } from './workload.ts';

interface Stage {
  admin: Admin;
  kubectl: Kubectl;
  print: (line: string) => void;
  signal: AbortSignal;
}

const NAMESPACE = 'shop';
const POLICY = { apiVersion: 'kubetide.dev/v1', kind: 'ScalingPolicy', metadata: { name: 'demo' } } as const;

const CHECKOUT = workload('Deployment', NAMESPACE, 'checkout', 3);
const SEARCH = workload('Deployment', NAMESPACE, 'search', 2);
const DATABASE = databaseCluster(NAMESPACE, 'db', 2);
const SEARCH_HPA: Manifest = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { namespace: NAMESPACE, name: 'search' },
  spec: {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'search' },
    minReplicas: 2,
    maxReplicas: 10,
    metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } }],
  },
};

/** What the API server must show in each phase. */
const SIZES = {
  rush: 'checkout 6/6, search 6/6 (HPA 6 to 10), db 2/2',
  night: 'checkout 0/0, search 0/0 (HPA 2 to 10), db hibernated',
  morning: 'checkout 3/3, search 2/2 (HPA 2 to 10), db 2/2',
};
/** The application has replicas, and its database, which is read after it, is not Ready. */
const OUT_OF_ORDER = /^checkout \d+\/[1-9].*db (?!2\/2)/;
const DUSK = 4 * SECOND;
const NIGHT = 10 * SECOND;
/** For sizes that no later window takes away. */
const PATIENCE = MINUTE;

/** Returns the id of the policy's workflow. Throws if the sizes of a phase never came. */
export async function runDemo(stage: Stage): Promise<string> {
  const { admin, kubectl, print } = stage;
  await createWorkloads(stage);
  const rush = { name: 'rush', from: toIso(Date.now()), until: toIso(Date.now() + HOUR), atLeast: 6 };
  await applyPolicy(stage, [rush]);
  await kubectl.run('wait', '--for=condition=Ready', '--timeout=60s', 'scalingpolicy/demo');
  await showKubectl(stage, 'get', 'scalingpolicies');
  print(`The window "rush" is open. Ready pods and replicas in the namespace "${NAMESPACE}":`);
  await waitForSizes(stage, SIZES.rush, Date.now() + PATIENCE);
  print('The database, a stand-in for CloudNativePG, is not raised: the way back would delete volumes.');

  print('\nNow an edit: in a few seconds the rush ends, and a short night begins.\n');
  const [dusk, dawn] = [Date.now() + DUSK, Date.now() + DUSK + NIGHT];
  const night = { name: 'night', from: toIso(dusk), until: toIso(dawn), atMost: 0 };
  await applyPolicy(stage, [{ ...rush, until: night.from }, night]);
  await delayUntil(dusk, stage);
  print('The window "night" opens: the application stops, and then its database.');
  await waitForSizes(stage, SIZES.night, dawn);
  await delayUntil(dawn, stage);
  print('No window is open: the database is Ready before the application starts.');
  await waitForSizes(stage, SIZES.morning, dawn + PATIENCE, OUT_OF_ORDER);
  return statusSchema.parse(await admin.get(POLICY)).status.workflowId;
}

async function applyPolicy(stage: Stage, windows: PolicyWindow[]): Promise<void> {
  const targets = [
    { namespace: NAMESPACE, kind: 'clusters.postgresql.cnpg.io', order: 1 },
    { namespace: NAMESPACE, kinds: ['*'], order: 2 },
  ];
  const spec = { timeZone: 'UTC', targets, windows };
  const text = stringify({ ...POLICY, spec } satisfies PolicyManifest);
  writeFileSync(join(stage.kubectl.folder, 'demo.yaml'), text);
  stage.print(`$ cat demo.yaml\n${text}`);
  await showKubectl(stage, 'apply', '-f', 'demo.yaml');
}

async function showKubectl({ kubectl, print }: Stage, ...args: string[]): Promise<void> {
  print(`$ kubectl ${args.join(' ')}\n${await kubectl.run(...args)}`);
}

async function createWorkloads({ admin, signal }: Stage): Promise<void> {
  const idle = { 'sandbox.kubetide.dev/cpu': '10m', 'sandbox.kubetide.dev/memory': '50Mi' };
  await admin.create({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: NAMESPACE, labels: { env: 'dev' }, annotations: idle },
  });
  await Promise.all([CHECKOUT, SEARCH, SEARCH_HPA].map((manifest) => admin.create(manifest)));
  await startDatabase(admin, DATABASE, signal);
}

function delayUntil(instant: number, { signal }: Stage): Promise<void> {
  return delay(Math.max(0, instant - Date.now()), undefined, { signal });
}

/** Prints the sizes as the API server has them, whenever they change, until they are the wanted ones. */
async function waitForSizes(
  { admin, print, signal }: Stage,
  wanted: string,
  deadline: number,
  wrong?: RegExp,
): Promise<void> {
  for (let last = ''; ; await delay(300, undefined, { signal })) {
    const sizes = await readSizes(admin);
    if (sizes !== last) print(`  ${toIso(Date.now()).slice(11, 19)}  ${sizes}`);
    last = sizes;
    if (sizes === wanted) return;
    if (wrong?.test(sizes)) throw new KubetideError('Conflict', 'the application ran without its database');
    if (Date.now() > deadline) throw new KubetideError('Conflict', `the sizes were not right: expected ${wanted}`);
  }
}

const statusSchema = z.object({ status: z.object({ workflowId: z.string() }) });
const workloadSchema = z.object({
  spec: z.object({ replicas: z.number() }),
  status: z.object({ readyReplicas: z.number().default(0) }),
});
const hpaSchema = z.object({ spec: z.object({ minReplicas: z.number(), maxReplicas: z.number() }) });

async function readSizes(admin: Admin): Promise<string> {
  const pods = async (manifest: Manifest): Promise<string> => {
    const { spec, status } = workloadSchema.parse(await admin.get(manifest));
    return `${manifest.metadata?.name} ${status.readyReplicas}/${spec.replicas}`;
  };
  const [checkout, search, hpa] = await Promise.all([pods(CHECKOUT), pods(SEARCH), admin.get(SEARCH_HPA)]);
  const database = await describeDatabase(admin, DATABASE);
  const { minReplicas, maxReplicas } = hpaSchema.parse(hpa).spec;
  return `${checkout}, ${search} (HPA ${minReplicas} to ${maxReplicas}), db ${database}`;
}
