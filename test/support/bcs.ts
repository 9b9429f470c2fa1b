// Stand-ins on loopback for cAdvisor and for BCS's Mesos driver, neither of which can run in the sandbox.
import { once } from 'node:events';
import http, { type RequestListener } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export async function serve(listener: RequestListener, tls?: https.ServerOptions) {
  const server = tls === undefined ? http.createServer(listener) : https.createServer(tls, listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `${tls === undefined ? 'http' : 'https'}://127.0.0.1:${port}`;
  return { port, url, close: () => server.close().closeAllConnections() };
}

/** Percentages of a `bcsTaskGroup`. */
export interface Load {
  cpu?: number;
  memory?: number;
  /** cAdvisor answers, but has stopped collecting. */
  frozen?: boolean;
}

/** Serves `/api/v1.3/docker/ID` for each container that `loadOf` knows. */
export async function startCadvisor(loadOf: (container: string) => Load | undefined) {
  const counters = new Map<string, { at: number; total: number }>();
  const requests = { count: 0 };
  const server = await serve(async (request, response) => {
    const body = await text(request);
    requests.count++;
    const [, id = ''] = /^\/api\/v1\.3\/docker\/([^/]+)$/.exec(request.url!) ?? [];
    const load = loadOf(id);
    if (load === undefined || request.method !== 'POST' || body !== '{"num_stats":1}') {
      return void response.writeHead(500).end(`failed to get Docker container "${id}"\n`);
    }
    const last = counters.get(id) ?? { at: Date.now(), total: 0 };
    const at = load.frozen ? last.at : Date.now();
    const total = last.total + (at - last.at) * 5000 * (load.cpu ?? 0);
    counters.set(id, { at, total });
    const stats = {
      timestamp: new Date(at).toISOString().replace('Z', '000000Z'),
      cpu: { usage: { total, user: total, system: 0 }, load_average: 0 },
      memory: { usage: Math.round((512 * 2 ** 20 * (load.memory ?? 0)) / 100), cache: 0, working_set: 0 },
    };
    const name = `/docker/${id}`;
    response.setHeader('Content-Type', 'application/json');
    response.end(
      JSON.stringify({ [name]: { id, name, namespace: 'docker', spec: { has_cpu: true }, stats: [stats] } }),
    );
  });
  return { ...server, requests };
}

export const CLUSTER_ID = 'BCS-MESOS-10001';

export interface Scale {
  namespace: string;
  kind: string;
  name: string;
  instances: number;
}

/** `empty` is a scheduler that is not the leader; `lost` is an answer that never arrives. */
export type DriverAnswer = 'accepted' | 'refused' | 'unreachable' | 'empty' | 'lost';

const REPLIES = {
  accepted: { result: true, code: 0, message: 'success', data: null },
  refused: { result: false, code: 1_405_200, message: 'application is not running', data: null },
  unreachable: {
    result: false,
    code: 1_405_009,
    message: 'Put http://127.0.0.1:27001/v1/apps: connection refused',
    data: null,
  },
};

export async function startDriver(
  onScale: (scale: Scale) => DriverAnswer | Promise<DriverAnswer>,
  tls?: https.ServerOptions,
) {
  const scales: Scale[] = [];
  const registered: unknown[] = [];
  const server = await serve(async (request, response) => {
    const body = await text(request);
    if (request.headers['bcs-clusterid'] !== CLUSTER_ID) {
      return void response
        .writeHead(400)
        .end(JSON.stringify({ result: false, code: 1_405_234, message: 'wrong cluster id' }));
    }
    const route = `${request.method} ${request.url}`;
    if (route === 'POST /mesosdriver/v4/crr/register') {
      registered.push(JSON.parse(body));
      return void response.end(JSON.stringify(REPLIES.accepted));
    }
    const [, namespace, kind, name, count] =
      /^PUT \/mesosdriver\/v4\/namespaces\/([^/]+)\/(deployment|application)s\/([^/]+)\/scale\/(\d+)$/.exec(route) ??
      [];
    if (count === undefined || body !== '' || request.headers['content-type'] !== 'application/json') {
      return void response.writeHead(404).end('404: Page Not Found');
    }
    const scale = { namespace: namespace!, kind: kind!, name: name!, instances: Number(count) };
    scales.push(scale);
    const answer = await onScale(scale);
    if (answer === 'lost') response.destroy();
    else response.end(answer === 'empty' ? '' : JSON.stringify(REPLIES[answer]));
  }, tls);
  return { ...server, scales, registered };
}
