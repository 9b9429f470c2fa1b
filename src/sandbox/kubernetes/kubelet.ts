import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import * as z from 'zod';
import { DAY } from '../../domain/duration.ts';
import type { Admin } from './admin.ts';
import { hasStatus } from './http.ts';
import { nextStep, type Pod, podSchema } from './pod-status.ts';

// A pod that leaves this selection is reported as deleted, so only those still to be started are kept in mind.
const PENDING_PODS = '/api/v1/pods?fieldSelector=status.phase%3DPending';
const RETRY_DELAY = 250;
const PARALLEL_WRITES = 16;

const eventSchema = z.object({ type: z.string(), object: podSchema });

interface Pending {
  pod: Pod;
  firstSeen: number;
  timer?: NodeJS.Timeout;
}

/** A stand-in for the kubelet: it runs nothing, and marks new pods Running and Ready. */
export function startKubelet(admin: Admin): { stop: () => Promise<void> } {
  const stopping = new AbortController();
  const pending = new Map<string, Pending>();
  const limit = pLimit(PARALLEL_WRITES);

  function schedule(entry: Pending, delay: number): void {
    clearTimeout(entry.timer);
    entry.timer = setTimeout(() => void limit(advance, entry), Math.min(delay, DAY)).unref();
  }

  async function advance(entry: Pending): Promise<void> {
    const { uid, namespace, name, resourceVersion } = entry.pod.metadata;
    if (stopping.signal.aborted || !pending.has(uid)) return;
    const { status, after } = nextStep(entry.pod, Date.now() - entry.firstSeen, new Date());
    if (after !== undefined) schedule(entry, after);
    if (status === undefined) return;
    try {
      // The version guards a status that someone set meanwhile; the watch then brings the newer pod.
      const path = `/api/v1/namespaces/${namespace}/pods/${name}/status`;
      await admin.patch(path, { metadata: { resourceVersion }, status }, { fieldManager: 'kubelet' });
    } catch (error) {
      if (hasStatus(error, 404)) pending.delete(uid);
      else if (!hasStatus(error, 409)) schedule(entry, RETRY_DELAY);
    }
  }

  async function follow(): Promise<void> {
    for await (const event of admin.watch(PENDING_PODS, stopping.signal)) {
      const { type, object: pod } = eventSchema.parse(event);
      const entry = Object.assign(pending.get(pod.metadata.uid) ?? { firstSeen: Date.now() }, { pod });
      if (type === 'DELETED') {
        pending.delete(pod.metadata.uid);
      } else {
        pending.set(pod.metadata.uid, entry);
        schedule(entry, 0);
      }
    }
  }

  async function run(): Promise<void> {
    while (!stopping.signal.aborted) {
      // However a watch ends, a new one starts from what exists then.
      await follow().catch(() => {});
      await sleep(RETRY_DELAY, undefined, { signal: stopping.signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    stop: () => {
      stopping.abort();
      return running;
    },
  };
}
