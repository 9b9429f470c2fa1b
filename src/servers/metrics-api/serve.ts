import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { ValueOptions } from '../../domain/schedules/options.ts';
import { pathName } from '../../domain/schedules/schedule.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { Authorizer } from './authorizer.ts';
import { openCertificate, type Certificate, type CertificateSource } from './certificate.ts';
import { AUTHENTICATION, FRONT_PROXY, type FrontProxy } from './front-proxy.ts';
import { requestHandler } from './handler.ts';
import { Listener } from './listener.ts';
import { ScheduleMetrics } from './metrics.ts';
import { checkRegistration, register, unregister, type Registration } from './registration.ts';

interface ServeSettings {
  /** None: every address. */
  address: string | undefined;
  port: number;
  certificate: CertificateSource;
  /** None: someone else keeps the APIServices. */
  registration: Registration | undefined;
  options: ValueOptions;
}

const CERTIFICATE_CHECK = 2 * SECOND;

/** Serves the custom metrics API for one cluster's schedules until `signal` is aborted. */
export async function serveMetrics(
  cluster: Cluster,
  settings: ServeSettings,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  const { address, port, registration } = settings;
  const { api } = cluster;
  const metrics = new ScheduleMetrics(cluster, settings.options);
  const { cache: proxies } = cluster.caches.lease(FRONT_PROXY, AUTHENTICATION.namespace);
  const frontProxy = (): FrontProxy | undefined => proxies.get(AUTHENTICATION.namespace, AUTHENTICATION.name);
  await Promise.all([metrics.firstAnswer(), proxies.firstAnswer]);
  const failure = proxies.failure ?? metrics.failure;
  if (failure !== undefined) throw failure;
  let { ca } = frontProxy() ?? noAggregationLayer();
  if (registration) await checkRegistration(api, registration);

  const readCertificate = await openCertificate(cluster, settings.certificate);
  let certificate = await readCertificate();
  const handler = requestHandler({ metrics, authorizer: new Authorizer(api), frontProxy });
  const listener = new Listener({ ...certificate, ca }, handler);
  const followFrontProxy = (): void => {
    ca = frontProxy()?.ca ?? ca;
    listener.use({ ...certificate, ca });
  };
  proxies.subscribe(followFrontProxy);
  followFrontProxy();
  await listener.listen(address, port);

  try {
    if (registration) await register(api, registration, certificate.issuer);
    const service = registration && pathName(registration.service);
    log.info('Serving the metrics of schedules', {
      cluster: cluster.context,
      address,
      port,
      service,
      ...settings.options,
    });
    await followCertificate(certificate, readCertificate, log, signal, async (renewed) => {
      certificate = renewed;
      listener.use({ ...certificate, ca });
      // Leave to take over was for the start: an adapter that has come since then stays.
      if (registration) await register(api, { ...registration, takeOver: false }, renewed.issuer);
    });
    if (registration?.unregisterOnExit) await unregister(api, registration);
  } finally {
    await listener.close();
  }
}

/** Passes each new certificate to `use`, again and again until that succeeds. */
async function followCertificate(
  first: Certificate,
  read: () => Promise<Certificate>,
  log: Log,
  signal: AbortSignal,
  use: (certificate: Certificate) => Promise<void>,
): Promise<void> {
  let used = first;
  let complaint = '';
  while (await delay(CERTIFICATE_CHECK, true, { signal }).catch(() => false)) {
    try {
      const latest = await read();
      if (isDeepStrictEqual(latest, used)) continue;
      await use(latest);
      used = latest;
      complaint = '';
      log.info('The certificate changed');
    } catch (error) {
      if (messageOf(error) !== complaint) log.warn('The certificate cannot be renewed', { cause: messageOf(error) });
      complaint = messageOf(error);
    }
  }
}

function noAggregationLayer(): never {
  const cause = 'names no front-proxy authority: the API server needs --requestheader-client-ca-file';
  throw new KubetideError('NotFound', `ConfigMap ${pathName(AUTHENTICATION)} ${cause}`);
}
