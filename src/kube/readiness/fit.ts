import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { KubetideError } from '../../domain/errors.ts';
import { nameOf, type Scalable } from '../../domain/holds/scalable.ts';
import { addLoad } from '../../domain/inspect/load.ts';
import { shortfallsIn, type Fit, type Shortfall } from '../../domain/readiness/fit.ts';
import { addsPods, byNamespace, type Growth, type Target } from '../../domain/readiness/goals.ts';
import { resourcesOf, withDefaults, type PodSpec } from '../../domain/readiness/pod-cost.ts';
import { someOf } from '../../domain/text.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { asStored } from '../holds/stored.ts';
import type { LimitsReader } from './limits.ts';
import { readWorkloads } from './workloads.ts';

export interface FitReader {
  cluster: Cluster;
  limitsIn: LimitsReader;
  call: Call;
}

/** What each of several rises adds and meets. `skipped` says where quotas could not be read. */
export interface Findings {
  each: Array<Pick<Fit, 'adds' | 'shortfalls'>>;
  skipped?: KubetideError;
}

const NAMESPACES_AT_ONCE = 8;
/** After so many namespaces, it is clear that the worker lacks the right, and it stops asking. */
const MOST_REFUSALS = 20;

/** By uid and generation, so that a check that finds nothing changed sends no request. */
const podSpecs = new LRUCache<string, { pod?: PodSpec }>({ max: 10_000 });

/** With `onlyLimited`, namespaces that have no quota and no limit range cost nothing, and add nothing to `adds`. */
export async function checkFit<Item extends Target>(
  { cluster, limitsIn, call }: FitReader,
  targets: readonly Item[],
  rises: ReadonlyArray<(targets: readonly Item[]) => Growth[]>,
  { onlyLimited = false }: { onlyLimited?: boolean } = {},
): Promise<Findings> {
  const each = rises.map(() => ({ adds: { pods: 0, cpu: 0, memory: 0 }, shortfalls: new Array<Shortfall>() }));
  const failures = new Map<string, KubetideError>();
  await pLimit(NAMESPACES_AT_ONCE).map(byNamespace(targets), async ([namespace, here]) => {
    const unlessFailed = (error: unknown): undefined => {
      if (!(error instanceof KubetideError)) throw error;
      failures.set(namespace, error);
    };
    const limits = failures.size < MOST_REFUSALS ? await limitsIn(namespace).catch(unlessFailed) : undefined;
    const isLimited = limits !== undefined && limits.quotas.length + limits.rules.length > 0;
    if (onlyLimited && !isLimited) return;
    const growths = rises.map((growthOf) => growthOf(here));
    if (!growths.flat().some(addsPods)) return void failures.delete(namespace);
    const pods = isLimited ? await podSpecsOf(cluster, here, call).catch(unlessFailed) : undefined;
    for (const [index, { adds, shortfalls }] of each.entries()) {
      const growth = growths[index] ?? [];
      for (const { workload, before, after } of growth.filter(addsPods)) {
        const pod = pods?.get(workload.uid);
        const requests = pod ? resourcesOf(withDefaults(pod, limits?.rules ?? [])).requests : workload.requests;
        addLoad(adds, { pods: 1, cpu: requests?.cpu ?? 0, memory: requests?.memory ?? 0 }, after - before);
      }
      if (limits === undefined || pods === undefined) continue;
      const demands = growth.map(({ workload, before, after }) => {
        const existing = workload.pods?.total ?? 0;
        return { target: nameOf(workload), pod: pods.get(workload.uid), existing, before, after };
      });
      shortfalls.push(...shortfallsIn(namespace, demands, limits));
    }
  });
  for (const { shortfalls } of each) shortfalls.sort((a, b) => a.namespace.localeCompare(b.namespace));
  return { each, skipped: skippedFor(failures) };
}

function skippedFor(failures: ReadonlyMap<string, KubetideError>): KubetideError | undefined {
  const [first] = failures.values();
  if (first?.type !== 'Forbidden') return first;
  const where = someOf([...failures.keys()].toSorted(), 3);
  return new KubetideError(first.type, `the worker may not list and watch resourcequotas and limitranges in ${where}`);
}

async function podSpecsOf(
  cluster: Cluster,
  targets: readonly Target[],
  call: Call,
): Promise<Map<string, PodSpec | undefined>> {
  const keyOf = (workload: Scalable): string => `${workload.uid} ${asStored(workload).layout.generation}`;
  const workloads = targets.map(({ workload }) => workload);
  const specs = new Map(workloads.map((workload) => [workload.uid, podSpecs.get(keyOf(workload))]));
  const missing = workloads.filter(({ uid }) => specs.get(uid) === undefined);
  const read = await readWorkloads(cluster, missing, call);
  for (const workload of missing) {
    const spec = { pod: read.get(workload.uid)?.pod };
    specs.set(workload.uid, spec);
    podSpecs.set(keyOf(workload), spec);
  }
  return new Map([...specs].map(([uid, spec]) => [uid, spec?.pod]));
}
