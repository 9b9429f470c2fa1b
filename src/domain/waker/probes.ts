// The requests that are answered without waking anything.
import { matchesGlob } from '../glob.ts';
import type { RequestHead } from './opening.ts';
import type { IgnoreRules } from './schema.ts';

/** A check is told that all is well, or a load balancer would send no callers. A crawler is told to come back. */
export type Probe = 'check' | 'crawler';

const CHECK_PATHS = [
  '/health',
  '/health/*',
  '/healthz',
  '/healthz/*',
  '/healthcheck',
  '/livez',
  '/readyz',
  '/ready',
  '/ping',
  '/metrics',
  '/-/healthy',
  '/-/ready',
  '/actuator/health*',
  '/actuator/prometheus',
];

const CHECK_AGENTS = [
  'kube-probe',
  'elb-healthchecker',
  'route53-health-check',
  'googlehc',
  'googlestackdrivermonitoring',
  'envoy/hc',
  'consul health check',
  'edge health probe',
  'traffic manager endpoint monitor',
  'cloudflare-healthchecks',
  'cloudflare-traffic-manager',
  'prometheus/',
  'blackbox exporter',
  'blackbox-exporter',
  'vm_promscrape',
  'grafanaagent',
  'alloy/',
  'datadog',
  'pingdom',
  'statuscake',
  'site24x7',
  'gatus',
  'uptime',
];

/** Browsers also ask for an icon unbidden, as when they show a bookmark. */
const CRAWLER_PATHS = ['/robots.txt', '/sitemap.xml', '/favicon.ico'];

/** Search engines, scanners, and the link previews of chats. Some phones have a name that ends in "bot". */
const CRAWLER_AGENTS =
  /bot[/\-;]|bot \d|bot$|\+https?:|crawler|spider|facebookexternalhit|whatsapp\/|uripreview|zgrab|masscan|censys/;

/** A request that may change something is never a probe. `userAgent` is in lower case. */
export function probeOf(
  { method, path, userAgent, isNavigation }: RequestHead,
  rules: IgnoreRules = {},
): Probe | undefined {
  if (method !== 'GET' && method !== 'HEAD' && method !== 'OPTIONS') return undefined;
  const { paths = [], userAgents = [], defaults = true } = rules;
  const hasPath = (globs: readonly string[]): boolean => globs.some((glob) => matchesGlob(glob, path));
  const hasAgent = (parts: readonly string[]): boolean => parts.some((part) => userAgent.includes(part.toLowerCase()));
  if (hasPath(paths) || hasAgent(userAgents)) return 'check';
  if (!defaults) return undefined;
  if (hasAgent(CHECK_AGENTS)) return 'check';
  if (CRAWLER_AGENTS.test(userAgent) || hasPath(CRAWLER_PATHS)) return 'crawler';
  // An application may well have a page at one of these paths.
  return hasPath(CHECK_PATHS) && !isNavigation ? 'check' : undefined;
}
