import type { Dependencies, Observations } from '../activities/support/dependencies.ts';
import { serveHttp, type Reply, type Routes } from './http.ts';
import { logPass } from './pass-log.ts';

export interface Observation {
  observed: Observations;
  close: () => Promise<void>;
}

const OK: Reply = { status: 200, body: 'ok\n' };
const NOT_READY: Reply = { status: 503, body: 'not polling\n' };

/** Logs what activities report. With an HTTP port, it also serves probes and metrics. */
export async function startObserving(
  worker: Omit<Dependencies, 'watches'> & { isReady: () => boolean },
): Promise<Observation> {
  const { settings, clusters, log, isReady } = worker;
  const { httpPort, httpAddress, savingsLabels } = settings;
  const metrics =
    httpPort === undefined ? undefined : new (await import('./metrics.ts')).Metrics(clusters, savingsLabels);
  const observed: Observations = {
    pass: (context, claim, report) => {
      logPass(log, context, claim, report);
      metrics?.pass(context, claim, report);
    },
    trouble: (context, trouble) => metrics?.trouble(context, trouble) ?? (() => undefined),
    readiness: (context, state) => metrics?.readiness.know(context, state) ?? (() => undefined),
    readyLateness: (context, lateness) => metrics?.readiness.observe(context, lateness),
    notified: (outcome) => metrics?.notified(outcome),
    held: (context, held) => metrics?.held(context, held),
  };
  if (httpPort === undefined || metrics === undefined) return { observed, close: () => Promise.resolve() };

  const routes: Routes = new Map<string, () => Reply | Promise<Reply>>([
    ['/healthz', () => OK],
    ['/readyz', () => (isReady() ? OK : NOT_READY)],
    ['/metrics', () => metrics.scrape(isReady())],
  ]);
  const close = await serveHttp(httpAddress, httpPort, routes);
  log.info('Serving probes and metrics', { address: httpAddress, port: httpPort });
  return { observed, close };
}
