// A stand-in for the kubelet that gives each pod an address, and really serves there.
import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import type { Admin } from '../../../src/sandbox/kubernetes/admin.ts';

export const NODE = 'node';

/** Time for the routes to follow, which real pods get from a preStop hook. */
const GRACE = 1500;

export interface PodHooks {
  /** The servers of one pod, by port. */
  programs: (pod) => Record<number, Server>;
  /** The pod is Ready once this resolves. */
  starting?: (pod) => Promise<unknown>;
  onReady?: (pod) => void;
}

export async function runPods(admin: Admin, { programs, starting, onReady }: PodHooks, signal: AbortSignal) {
  const running = new Map<string, Promise<() => void>>();
  let count = 0;

  async function start(pod) {
    const ip = `192.0.2.${10 + (count++ % 240)}`;
    await starting?.(pod);
    const sockets = new Set<Socket>();
    const servers = Object.entries(programs(pod)).map(([port, server]) =>
      server.on('connection', (socket) => sockets.add(socket)).listen(Number(port), ip),
    );
    await Promise.all(servers.map((server) => once(server, 'listening')));
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: new Date().toISOString() }];
    const status = { phase: 'Running', podIP: ip, podIPs: [{ ip }], conditions };
    onReady?.(pod);
    // It may have been deleted while it started.
    await admin.patch(pod, { status }, { subresource: 'status' }).catch(() => undefined);
    return () => {
      for (const server of servers) server.close();
      for (const socket of sockets) socket.destroy();
    };
  }

  for await (const { type, object: pod } of admin.watch('/api/v1/pods', signal)) {
    const { uid } = pod.metadata;
    if (type === 'ADDED') running.set(uid, start(pod));
    if (type === 'DELETED') void running.get(uid)?.then((stop) => delay(GRACE).then(stop));
  }
}

/** Puts a workload's pods on the node. Nothing confirms their end, so they go at once when they are deleted. */
export function onNode(workload) {
  Object.assign(workload.spec.template.spec, { nodeName: NODE, terminationGracePeriodSeconds: 0 });
  return workload;
}
