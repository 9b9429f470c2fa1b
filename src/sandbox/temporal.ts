import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { KubetideError } from '../domain/errors.ts';
import { freePort, LOOPBACK, retryIfPortTaken } from './process/ports.ts';
import { temporaryFolder } from './process/reaper.ts';
import { type Server, startServer } from './process/server.ts';
import { withTeardown } from './process/teardown.ts';
import { findPrograms, type ProgramSearch } from './programs/find.ts';

const UNLIMITED = 100_000;

const DYNAMIC_CONFIG = {
  // Without this, no timer fires in less than a second.
  'history.timerProcessorMaxTimeShift': '10ms',
  // It would call out to its maker.
  'frontend.enableServerVersionCheck': false,
  'system.forceSearchAttributesCacheRefreshOnRead': true,
  'frontend.rps': UNLIMITED,
  'frontend.namespaceRPS': UNLIMITED,
  'frontend.namespaceRPS.visibility': UNLIMITED,
  'frontend.namespaceCount': UNLIMITED,
  'frontend.rps.namespaceReplicationInducingAPIs': UNLIMITED,
  'frontend.namespaceRPS.namespaceReplicationInducingAPIs': UNLIMITED,
  'history.rps': UNLIMITED,
  'matching.rps': UNLIMITED,
  // One partition, so that a lone worker is polling wherever a task lands.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

export interface TemporalOptions extends ProgramSearch {
  /** Keeps the data in a file, so that it survives a restart of the server. Otherwise it is in memory. */
  persistent?: boolean;
  /** Added to the server's dynamic configuration. */
  dynamicConfig?: Record<string, unknown>;
}

export interface Temporal {
  /** The gRPC address, as `host:port`. */
  address: string;
  uiUrl: string;
  /** The root of the HTTP API. */
  httpUrl: string;
  /** The server's own metrics, for Prometheus. */
  metricsUrl: string;
  /** The namespace that always exists. */
  namespace: string;
  createNamespace: (name: string) => Promise<void>;
  /** `wipe` loses all workflows and the created namespaces, as does any restart unless the server is persistent. */
  server: Server & { start: (options?: { wipe?: boolean }) => Promise<void> };
  /** Ends the process and removes every file. */
  stop: () => Promise<void>;
}

/** A real Temporal development server with its UI, on loopback. */
export async function startTemporal(options: TemporalOptions = {}): Promise<Temporal> {
  const { temporal: program } = await findPrograms(['temporal'], options);
  const flags = [
    `--ip=${LOOPBACK}`,
    ...(options.persistent ? [`--db-filename=${join('data', 'temporal.db')}`, '--sqlite-pragma=synchronous=OFF'] : []),
    ...Object.entries({ ...DYNAMIC_CONFIG, ...options.dynamicConfig }).map(
      ([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`,
    ),
  ];

  return withTeardown(async (defer) => {
    const { path: folder, remove } = temporaryFolder('temporal');
    defer(remove);
    const wipeData = (): void => {
      rmSync(join(folder, 'data'), { recursive: true, force: true });
      mkdirSync(join(folder, 'data'));
    };

    return retryIfPortTaken(async () => {
      wipeData();
      const [port, uiPort, httpPort, metricsPort] = await Promise.all([freePort(), freePort(), freePort(), freePort()]);
      const ports = [
        `--port=${port}`,
        `--ui-port=${uiPort}`,
        `--http-port=${httpPort}`,
        `--metrics-port=${metricsPort}`,
      ];
      const httpUrl = `http://${LOOPBACK}:${httpPort}`;
      const uiUrl = `http://${LOOPBACK}:${uiPort}`;
      const server = await startServer({
        program,
        folder,
        args: ['server', 'start-dev', ...ports, ...flags],
        // It prints its addresses once it has the ports.
        ready: (log) => log().includes(`:${uiPort}`) && call(`${uiUrl}/api/v1/namespaces/default`),
      });
      defer(server.stop);
      const start = async ({ wipe = false } = {}): Promise<void> => {
        if (wipe) await server.stop().then(wipeData);
        // The server also opens ports of its own choosing.
        await retryIfPortTaken(server.start);
      };
      return {
        address: `${LOOPBACK}:${port}`,
        uiUrl,
        httpUrl,
        metricsUrl: `http://${LOOPBACK}:${metricsPort}/metrics`,
        namespace: 'default',
        createNamespace: (name: string) => createTemporalNamespace(httpUrl, name),
        server: { start, stop: server.stop },
      };
    });
  });
}

/** Registers a namespace, which is usable at once. */
export function createTemporalNamespace(httpUrl: string, namespace: string): Promise<void> {
  const body = JSON.stringify({ namespace, workflowExecutionRetentionPeriod: '86400s' });
  return call(`${httpUrl}/api/v1/namespaces`, { method: 'POST', body });
}

async function call(url: string, request?: RequestInit): Promise<void> {
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(30_000) });
  const answer = await response.text();
  if (!response.ok) throw new KubetideError('Unavailable', `${url} answered ${response.status}: ${answer}`);
}
