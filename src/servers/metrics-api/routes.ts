import { StatusError } from './status.ts';

export const METRICS_GROUP = 'custom.metrics.k8s.io';
/** The preferred one first. */
export const METRICS_VERSIONS = ['v1beta2', 'v1beta1'] as const;

export type MetricsVersion = (typeof METRICS_VERSIONS)[number];

/** `[namespaces/NAMESPACE/]RESOURCE/NAME/METRIC`. The name `*` asks for all that the label selector matches. */
export interface MetricRoute {
  type: 'metric';
  version: MetricsVersion;
  namespace: string | undefined;
  resource: string;
  name: string;
  metric: string;
  labelSelector: string;
}

type DiscoveryRoute =
  | { type: 'groups' | 'group' | 'openApiV2' | 'openApiV3'; path: string }
  | { type: 'resources'; path: string; version: MetricsVersion };

export type Route = MetricRoute | DiscoveryRoute;

export function routeOf(url: string): Route {
  const { pathname: path, searchParams } = parseUrl(url);
  const [root, group, named, ...rest] = path.replace(/\/$/, '').split('/').slice(1).map(decodeSegment);
  const version = METRICS_VERSIONS.find((known) => known === named);
  if (path === '/openapi/v2') return { type: 'openApiV2', path };
  if (path === '/openapi/v3') return { type: 'openApiV3', path };
  if (root === 'apis' && group === undefined) return { type: 'groups', path };
  if (root === 'apis' && group === METRICS_GROUP) {
    if (named === undefined) return { type: 'group', path };
    if (version !== undefined && rest.length === 0) return { type: 'resources', path, version };
    const namespace = rest.length === 5 && rest[0] === 'namespaces' ? rest[1] : undefined;
    const [resource, name, metric, ...more] = rest.slice(namespace === undefined ? 0 : 2);
    if (version && resource && name && metric && more.length === 0 && namespace !== '') {
      const labelSelector = searchParams.get('labelSelector') ?? '';
      return { type: 'metric', version, namespace, resource, name, metric, labelSelector };
    }
  }
  throw new StatusError(404, `${path} is not served`);
}

function parseUrl(url: string): URL {
  if (!url.startsWith('/')) throw new StatusError(400, 'the request has no path');
  return new URL(`https://localhost${url}`);
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new StatusError(400, `${segment} is not percent-encoded text`);
  }
}
