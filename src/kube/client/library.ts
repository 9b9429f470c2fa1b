// The build replaces this module with a bundle of it: 8 MB in memory, where the whole package takes 73 MB.
export { KubeConfig } from '@kubernetes/client-node';
