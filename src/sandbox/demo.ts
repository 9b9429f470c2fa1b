// A few workloads, and a policy whose day lasts twenty seconds.
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { PolicyManifest } from '../domain/policies/schema.ts';
import type { Admin, Manifest } from './kubernetes/admin.ts';

const NAMESPACE = 'shop';

function workload(kind: string, name: string, replicas: number): Manifest {
  const labels = { app: name };
  const container = { name, image: `example/${name}:1`, resources: { requests: { cpu: '250m', memory: '256Mi' } } };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template,
    ...(kind === 'StatefulSet' && { serviceName: name }),
  };
  return { apiVersion: 'apps/v1', kind, metadata: { namespace: NAMESPACE, name, labels }, spec };
}

const CHECKOUT = workload('Deployment', 'checkout', 3);
const SEARCH = workload('Deployment', 'search', 2);
const DATABASE = workload('StatefulSet', 'db', 1);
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

/** Seconds from the start, and the sizes that are right at some time in between. */
const PHASES = [
  {
    name: 'rush',
    from: 2,
    until: 9,
    sizes: 'checkout 6/6, search 6/6 (HPA 6 to 10), db 6/6',
    says: 'the window "rush" opens: at least 6',
  },
  {
    name: 'night',
    from: 9,
    until: 17,
    sizes: 'checkout 0/0, search 0/0 (HPA 2 to 10), db 0/0',
    says: 'the window "night" opens: asleep',
  },
  {
    name: 'morning',
    from: 17,
    until: 47,
    sizes: 'checkout 3/3, search 2/2 (HPA 2 to 10), db 1/1',
    says: 'no window is open: own sizes',
  },
] as const;

export async function createDemoWorkloads(admin: Admin): Promise<void> {
  const idle = { 'sandbox.kubetide.dev/cpu': '10m', 'sandbox.kubetide.dev/memory': '50Mi' };
  await admin.create({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: NAMESPACE, labels: { env: 'dev' }, annotations: idle },
  });
  await Promise.all([CHECKOUT, SEARCH, DATABASE, SEARCH_HPA].map((manifest) => admin.create(manifest)));
}

export function demoPolicy(start: number): PolicyManifest {
  const [rush, night] = PHASES.map(({ name, from, until }) => ({
    name,
    from: new Date(start + from * 1000).toISOString(),
    until: new Date(start + until * 1000).toISOString(),
  }));
  const windows = [
    { name: 'rush', ...rush, atLeast: 6 },
    { name: 'night', ...night, atMost: 0 },
  ];
  return {
    apiVersion: 'kubetide.dev/v1',
    kind: 'ScalingPolicy',
    metadata: { name: 'demo' },
    spec: { timeZone: 'UTC', targets: [{ namespace: NAMESPACE }], windows },
  };
}

/** Prints the sizes as the API server has them, whenever they change. Returns the phases whose sizes never came. */
export async function followDemo(
  admin: Admin,
  start: number,
  print: (line: string) => void,
  signal: AbortSignal,
): Promise<string[]> {
  const missed: string[] = [];
  let last = '';
  const look = async (): Promise<string> => {
    const sizes = await readSizes(admin);
    if (sizes !== last) print(`  ${`+${((Date.now() - start) / 1000).toFixed(1)}s`.padStart(7)}  ${sizes}`);
    await delay(400, undefined, { signal });
    return (last = sizes);
  };
  print('Ready pods and replicas in the namespace "shop":');
  while (Date.now() < start + PHASES[0].from * 1000) await look();
  for (const phase of PHASES) {
    print(phase.says);
    let isRight = false;
    const isLast = phase === PHASES.at(-1);
    while (Date.now() < start + phase.until * 1000 && !(isRight && isLast))
      isRight = (await look()) === phase.sizes || isRight;
    if (!isRight) missed.push(`${phase.name}: expected ${phase.sizes}`);
  }
  return missed;
}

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
  const [checkout, search, database, hpa] = await Promise.all([
    pods(CHECKOUT),
    pods(SEARCH),
    pods(DATABASE),
    admin.get(SEARCH_HPA),
  ]);
  const { minReplicas, maxReplicas } = hpaSchema.parse(hpa).spec;
  return `${checkout}, ${search} (HPA ${minReplicas} to ${maxReplicas}), ${database}`;
}
