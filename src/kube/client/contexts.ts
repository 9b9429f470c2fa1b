import type { Cluster, User } from '@kubernetes/client-node';
import type * as z from 'zod';
import { mergedKubeconfig, userExtrasSchema, type KubeconfigFile } from './kubeconfig.ts';
import { KubeConfig } from './library.ts';

/** Everything needed to reach one context. */
export interface Context {
  name: string;
  /** The cluster's name in the kubeconfig. */
  cluster: string;
  server: Cluster | null;
  user: User & z.output<typeof userExtrasSchema>;
  /** What the cluster's entry has for credential plugins. */
  pluginConfig?: unknown;
  /** A team's own `KubeConfig`, which may have authenticators of its own. */
  given?: KubeConfig;
}

export interface Contexts {
  contexts: Context[];
  current?: string;
}

/** The contexts that kubectl would have with these variables. */
export function readContexts(env: NodeJS.ProcessEnv): Contexts {
  const file = mergedKubeconfig(env);
  const config = new KubeConfig();
  // One broken entry must not take the other clusters with it.
  config.loadFromString(JSON.stringify(file), { onInvalidEntry: 'filter' });
  return contextsOf(config, file);
}

/** The `file` that `config` was loaded from gives the keys that the library drops. */
export function contextsOf(config: KubeConfig, file?: KubeconfigFile): Contexts {
  const entries = config.getContexts().filter((entry) => config.getContextObject(entry.name) === entry);
  const contexts = entries.map(({ name, cluster, user }): Context => {
    const server = config.getCluster(cluster);
    // kubectl takes a bare HOST:PORT as plain HTTP, and sends it no credentials.
    if (server !== null && !server.server.includes('://')) {
      return { name, cluster, server: { ...server, server: `http://${server.server}` }, user: { name: user } };
    }
    const extensions = file?.clusters.find((entry) => entry.name === cluster)?.cluster.extensions;
    const extras = userExtrasSchema.parse(file?.users.find((entry) => entry.name === user)?.user ?? {});
    return {
      name,
      cluster,
      server,
      user: { name: user, ...config.getUser(user), ...extras },
      pluginConfig: extensions?.find((entry) => entry.name === 'client.authentication.k8s.io/exec')?.extension,
      given: file === undefined ? config : undefined,
    };
  });
  return { contexts, current: config.getCurrentContext() };
}
