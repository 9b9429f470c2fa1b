// A stand-in for what makes one Service work in a real cluster: its pods' program, the EndpointSlice controller and kube-proxy.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { LOOPBACK } from '../process/ports.ts';
import type { Admin, Manifest } from './admin.ts';

/** An EndpointSlice cannot list loopback, so slices name addresses that are reserved for documentation. */
const POD_ADDRESS = '192.0.2.100';

/** The loopback address that stands for one in a slice. No packet leaves the machine. */
export function onLoopback(address: string): string {
  return `127.0.${/^\d+\.\d+\.(\d+\.\d+)$/.exec(address)?.[1] ?? '0.1'}`;
}

export interface ServiceSpec {
  namespace: string;
  /** It selects the pods whose label `app` has this value. */
  name: string;
  port: { name: string; port: number };
  annotations?: Record<string, string>;
  /** Answers in the place of the Ready pods. It is not listening yet. */
  program: Server;
}

const podEventSchema = z.object({
  type: z.string(),
  object: z.object({
    metadata: z.object({ uid: z.string() }),
    status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]) }),
  }),
});

const sliceSchema = z.object({
  ports: z.array(z.object({ port: z.number() })),
  endpoints: z.array(z.object({ addresses: z.array(z.string()) })).nullable(),
});

/** Creates the Service. `port`, on loopback, leads wherever its EndpointSlices do, as its cluster IP would. */
export async function startService(
  admin: Admin,
  spec: ServiceSpec,
): Promise<{ port: number; stop: () => Promise<void> }> {
  const { namespace, name, port, annotations, program } = spec;
  await admin.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, annotations },
    spec: { selector: { app: name }, ports: [port] },
  });
  const proxy = createServer({ allowHalfOpen: true }, (socket) => {
    relay(
      admin,
      spec,
      socket.on('error', () => undefined),
    ).catch(() => socket.destroy());
  });
  const [podPort, proxyPort] = await Promise.all([listen(program, onLoopback(POD_ADDRESS)), listen(proxy, LOOPBACK)]);
  const stopping = new AbortController();
  // A browser keeps its connections open, which would keep the process from ending.
  const sockets = new Set<Socket>();
  for (const server of [proxy, program])
    server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  const publishing = (async () => {
    while (!stopping.signal.aborted) {
      // However a watch ends, a new one starts from what exists then.
      await publishPods(admin, spec, podPort, stopping.signal).catch(() => undefined);
      await sleep(250, undefined, { signal: stopping.signal }).catch(() => undefined);
    }
  })();
  const stop = (): Promise<void> => {
    for (const server of [proxy, program]) server.close();
    for (const socket of sockets) socket.destroy();
    stopping.abort();
    return publishing;
  };
  return { port: proxyPort, stop };
}

async function listen(server: Server, host: string): Promise<number> {
  await once(server.listen(0, host), 'listening');
  return z.object({ port: z.number() }).parse(server.address()).port;
}

function slicesOf({ namespace }: ServiceSpec): Manifest {
  return { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata: { namespace } };
}

async function publishPods(admin: Admin, spec: ServiceSpec, podPort: number, signal: AbortSignal): Promise<void> {
  const { namespace, name, port } = spec;
  const publish = (isReady: boolean): Promise<unknown> =>
    admin.apply({
      ...slicesOf(spec),
      metadata: { namespace, name: `${name}-pods`, labels: { 'kubernetes.io/service-name': name } },
      addressType: 'IPv4',
      ports: [{ name: port.name, port: podPort }],
      endpoints: isReady ? [{ addresses: [POD_ADDRESS], conditions: { ready: true } }] : [],
    });
  const ready = new Set<string>();
  await publish(false);
  for await (const event of admin.watch(`/api/v1/namespaces/${namespace}/pods?labelSelector=app%3D${name}`, signal)) {
    const { type, object: pod } = podEventSchema.parse(event);
    const wasReady = ready.size > 0;
    const isReady =
      type !== 'DELETED' && pod.status.conditions.some((one) => one.type === 'Ready' && one.status === 'True');
    ready[isReady ? 'add' : 'delete'](pod.metadata.uid);
    if (wasReady !== ready.size > 0) await publish(!wasReady);
  }
}

async function relay(admin: Admin, spec: ServiceSpec, caller: Socket): Promise<void> {
  const slices = await admin.list(slicesOf(spec), { labelSelector: `kubernetes.io/service-name=${spec.name}` });
  const targets = slices.flatMap((slice) => {
    const { ports, endpoints } = sliceSchema.parse(slice);
    const hosts = (endpoints ?? []).flatMap(({ addresses }) => addresses.map(onLoopback));
    return hosts.flatMap((host) => ports.map(({ port }) => ({ host, port })));
  });
  const target = targets[randomInt(targets.length || 1)];
  if (caller.destroyed) return;
  if (target === undefined) return void caller.resetAndDestroy();
  const upstream = connect({ ...target, allowHalfOpen: true }).on('error', () => caller.destroy());
  caller.on('close', () => (caller.readableEnded ? upstream.destroySoon() : upstream.destroy()));
  caller.pipe(upstream).pipe(caller);
}
