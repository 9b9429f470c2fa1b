// What the wakers need to know of Services, EndpointSlices and NetworkPolicies.
import type { Selector } from '../selector.ts';
import type { Family } from './names.ts';

export interface ServicePort {
  /** Empty for the only port of a Service. */
  name: string;
  port: number;
  appProtocol?: string;
}

export interface Service {
  uid: string;
  namespace: string;
  name: string;
  selector: Record<string, string>;
  /** None if it has no cluster IP, so that no proxy stands between it and its callers. */
  families: Family[];
  /** Only those for TCP. */
  ports: ServicePort[];
  /** The uids of its owners. */
  owners: string[];
  isOptedIn: boolean;
}

export interface Endpoint {
  address: string;
  state: 'ready' | 'unready' | 'terminating';
}

export interface Slice {
  uid: string;
  version: string;
  namespace: string;
  name: string;
  service: string;
  family: Family;
  /** By the name of the Service's port. */
  ports: Array<{ name: string; port: number }>;
  endpoints: Endpoint[];
  /** Set on the wakers' own slices. */
  ours?: { serviceUid?: string; home?: string; workloads: string[] };
}

export interface NetworkPolicy {
  namespace: string;
  name: string;
  podSelector: Selector;
}

/** Where a Ready pod takes the connections of one Service port. */
export interface Backend {
  portName: string;
  address: string;
  port: number;
}

const CLIENT_FIRST_NAME = /(^|[-/])(https?2?|h2c|grpc|wss?|web|tls)($|-)/i;
const CLIENT_FIRST_PORTS = new Set([80, 443, 8000, 8080, 8443]);

/** On such a port, a connection that stays silent is nobody's request. */
export function clientSpeaksFirst({ name, port, appProtocol }: ServicePort): boolean {
  if (appProtocol !== undefined) return CLIENT_FIRST_NAME.test(appProtocol);
  return CLIENT_FIRST_NAME.test(name) || CLIENT_FIRST_PORTS.has(port);
}

export function backendsIn(slices: readonly Slice[]): Backend[] {
  return slices.flatMap(({ ports, endpoints }) =>
    endpoints
      .filter(({ state }) => state === 'ready')
      .flatMap(({ address }) => ports.map(({ name, port }) => ({ portName: name, address, port }))),
  );
}
