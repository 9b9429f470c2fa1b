export { resolveCluster } from './resolve-cluster.ts';
