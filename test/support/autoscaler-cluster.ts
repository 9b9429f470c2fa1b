// What the autoscaler's end-to-end files share.
import { beforeAll, expect, vi } from 'vitest';
import type { Kubetide } from '../../src/client/kubetide.ts';
import type { AutoscalerStatus } from '../../src/domain/autoscaler/status.ts';
import { writePrivate } from '../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { BCS_CRDS, wrapped } from './autoscalers.ts';
import type { Proxy } from './proxy.ts';
import { admin, installCrd, newFolder, sandbox } from './sandbox.ts';

export interface Named {
  namespace: string;
  name: string;
}

export const QUICK = { interval: '200ms', sampleInterval: '400ms', metricLifetime: '30s', saveInterval: '1s' };

export const useBcsCrds = () =>
  beforeAll(() => Promise.all(BCS_CRDS.map((crd) => installCrd(crd))).then(() => undefined));

export const createNamespaces = (...names: string[]) =>
  Promise.all(names.map((name) => admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));

export const kubeconfigThrough = ({ server }: Proxy, token = sandbox.cluster.token) =>
  writePrivate(newFolder(), 'kubeconfig', kubeconfigFor({ ...sandbox.cluster, server, token }));

export const storedObject = async (metadata: Named) =>
  (await admin.get(wrapped({ metadata }))) as unknown as {
    metadata: Record<string, unknown>;
    spec: { spec: object; metadata: object; status?: AutoscalerStatus };
  };

export const storedStatus = async (name: Named) => (await storedObject(name)).spec.status;

export async function blockOf(client: Kubetide, { namespace, name }: Named) {
  const status = await client.autoscalers.status();
  return status.blocked.find(({ autoscaler }) => autoscaler === `${namespace}/${name}`);
}

/** The loop's history, and the text of every payload, summary and failure in it. */
export async function loopHistory(client: Kubetide) {
  const handle = client.workflows.temporal.workflow.getHandle(`autoscaler/${await client.workflows.contextOf({})}`);
  const events = (await handle.fetchHistory()).events ?? [];
  const textOf = (value: unknown): string => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join('\n') : String(value);
  };
  return { handle, events, text: textOf(events) };
}

/** Like `expect.poll(read).toMatchObject(expected)`, which loses its way in concurrent tests. */
export const eventually = (read: () => unknown, expected: unknown) =>
  vi.waitFor(async () => expect({ value: await read() }).toMatchObject({ value: expected }), {
    timeout: 40_000,
    interval: 250,
  });
