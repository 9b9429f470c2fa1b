import * as z from 'zod';
import { KubetideError } from './errors.ts';
import { matchesGlob } from './glob.ts';
import { clusterGlobSchema } from './names.ts';

/** Which clusters a request is for. With no field, the worker's current context. */
export interface Where {
  /** A context, or else the only context of a cluster so named. */
  cluster?: string;
  /** A context. A `cluster` beside it must agree, and decides if this one is unknown. */
  clientset?: string;
  /** Globs over contexts. */
  clusters?: string[];
}

export interface ClusterRef {
  context: string;
  /** The cluster's own name in the kubeconfig. */
  name: string;
  /** Set when another worker holds this cluster's credentials. */
  taskQueue?: string;
}

/** The clusters that a worker knows. */
export interface Directory {
  clusters: ClusterRef[];
  current?: string;
}

const MAX_CLUSTERS = 500;

// Clients in other languages send "" for a field that they leave unset.
const contextSchema = z.union([z.literal(''), clusterGlobSchema]).optional();

/** Spread into the schema of a workflow's input. */
export const whereFields = {
  cluster: contextSchema,
  clientset: contextSchema,
  clusters: z.array(clusterGlobSchema).min(1).max(MAX_CLUSTERS).optional(),
};

export function whereOf({ cluster, clientset, clusters }: Where): Where {
  return { cluster, clientset, clusters };
}

/** At least one cluster. A name or glob that matches nothing fails, and lists what exists. */
export function resolveWhere(directory: Directory, { cluster, clientset, clusters }: Where): ClusterRef[] {
  if (clusters === undefined) return [resolveName(directory, cluster || undefined, clientset || undefined)];
  if (cluster || clientset) throw new KubetideError('InvalidInput', 'clusters: cannot go with cluster or clientset');
  const unmatched = clusters.find((glob) => !directory.clusters.some(({ context }) => matchesGlob(glob, context)));
  if (unmatched !== undefined) throw notFound(directory, unmatched);
  return directory.clusters.filter(({ context }) => clusters.some((glob) => matchesGlob(glob, context)));
}

export function resolveOneCluster(directory: Directory, where: Where): ClusterRef {
  const [first, ...others] = resolveWhere(directory, where);
  if (first !== undefined && others.length === 0) return first;
  throw new KubetideError('Ambiguous', `this works on one cluster, and ${others.length + 1} match`);
}

function resolveName(directory: Directory, cluster?: string, clientset?: string): ClusterRef {
  const byContext = (name?: string): ClusterRef | undefined => directory.clusters.find((ref) => ref.context === name);
  const chosen = byContext(clientset);
  if (chosen !== undefined) {
    if (cluster === undefined || cluster === chosen.name || cluster === chosen.context) return chosen;
    throw new KubetideError(
      'InvalidInput',
      `cluster "${cluster}" does not match clientset "${chosen.context}", whose cluster is "${chosen.name}"`,
    );
  }

  const wanted = cluster ?? clientset ?? directory.current;
  if (wanted === undefined) throw new KubetideError('NotFound', `there is no current context; ${known(directory)}`);
  const context = byContext(wanted);
  if (context !== undefined) return context;

  const [only, ...others] = directory.clusters.filter(({ name }) => name === cluster);
  if (only === undefined) throw notFound(directory, wanted);
  if (others.length === 0) return only;
  const contexts = [only, ...others].map((ref) => ref.context).join(', ');
  throw new KubetideError('Ambiguous', `impossible to determine the context of cluster "${wanted}": ${contexts}`);
}

function notFound(directory: Directory, name: string): KubetideError {
  return new KubetideError('NotFound', `cluster "${name}" not found; ${known(directory)}`);
}

function known({ clusters }: Directory): string {
  if (clusters.length === 0) return 'no cluster is configured';
  return `the contexts are ${clusters.map(({ context }) => context).join(', ')}`;
}
