// A sleeping namespace with a web page in it, for trying the waker.
import { createServer } from 'node:http';
import { DAY } from '../domain/duration.ts';
import { toIso } from '../domain/instant.ts';
import type { PolicyManifest } from '../domain/policies/schema.ts';
import type { Admin } from './kubernetes/admin.ts';
import { startService } from './kubernetes/service.ts';
import { LOOPBACK } from './process/ports.ts';
import { waitUntil } from './process/wait.ts';
import { workload } from './workload.ts';

const NAMESPACE = 'preview';
const SLOW_TO_START = { 'sandbox.kubetide.dev/ready': '4s' };
const PAGE = '<!doctype html><title>preview</title><h1>Hello from preview</h1><p>This is the application.</p>\n';

/** Resolves once the namespace is asleep behind a waker, which must be running. */
export async function startPreview(
  admin: Admin,
  signal: AbortSignal,
): Promise<{ url: string; stop: () => Promise<void> }> {
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  const database = await admin.create(workload('StatefulSet', NAMESPACE, 'db', 1, SLOW_TO_START));
  await admin.create(workload('Deployment', NAMESPACE, 'web', 2, SLOW_TO_START));
  const program = createServer((_request, response) => response.setHeader('Content-Type', 'text/html').end(PAGE));
  const { port, stop } = await startService(admin, {
    namespace: NAMESPACE,
    name: 'web',
    port: { name: 'http', port: 80 },
    program,
  });
  await admin.create(previewPolicy(Date.now()));
  const isAsleep = async (): Promise<boolean> =>
    (await admin.list(`/api/v1/namespaces/${NAMESPACE}/pods`)).length === 0 &&
    (await admin.get(database)).metadata.labels?.['kubetide.dev/held'] !== undefined;
  await waitUntil('the namespace was asleep', isAsleep, signal).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return { url: `http://${LOOPBACK}:${port}`, stop };
}

function previewPolicy(now: number): PolicyManifest {
  return {
    apiVersion: 'kubetide.dev/v1',
    kind: 'ScalingPolicy',
    metadata: { name: 'preview' },
    spec: {
      timeZone: 'UTC',
      wakeOnConnect: { for: '1m' },
      targets: [
        { namespace: NAMESPACE, kind: 'StatefulSet', order: 1 },
        { namespace: NAMESPACE, kind: 'Deployment', order: 2 },
      ],
      windows: [{ name: 'asleep', from: toIso(now - DAY), until: toIso(now + 7 * DAY), atMost: 0 }],
    },
  };
}
