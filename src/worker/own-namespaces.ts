import type { Settings } from '../domain/settings.ts';
import { ownNamespace } from '../kube/client/kubeconfig.ts';

/** Adds the namespaces that this worker and Temporal run in to those that selectors skip: asleep, they would wake nothing. */
export function withOwnNamespaces(settings: Settings, temporalAddress: string = ''): Settings {
  const temporal = /^[^.:]+\.([^.:]+)(\.svc(\.[^:]*)?)?(:\d+)?$/.exec(temporalAddress)?.[1];
  return {
    ...settings,
    systemNamespaces: [...settings.systemNamespaces, ...[ownNamespace(), temporal].flatMap((name) => name ?? [])],
  };
}
