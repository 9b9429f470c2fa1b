/** A program comes in a package, which is installed as a whole into one folder of the cache. */
export interface Package {
  /** Its name on conda-forge. */
  name: string;
  /** The version taken from conda-forge. */
  version: string;
}

const KUBERNETES_SERVER: Package = { name: 'kubernetes-server', version: '1.34.3' };

export const CATALOG = {
  etcd: { name: 'etcd', version: '3.4.16' },
  'kube-apiserver': KUBERNETES_SERVER,
  'kube-controller-manager': KUBERNETES_SERVER,
  kubectl: { name: 'kubernetes-client', version: '1.34.3' },
  temporal: { name: 'temporalio-cli', version: '1.7.0' },
  helm: { name: 'kubernetes-helm', version: '4.2.0' },
  prometheus: { name: 'prometheus', version: '2.34.0' },
} satisfies Record<string, Package>;

export type ProgramName = keyof typeof CATALOG;
