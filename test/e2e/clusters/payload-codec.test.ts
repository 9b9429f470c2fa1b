import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { admin, newFolder, newNamespace } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

const PAYLOAD_KEY = randomBytes(32).toString('base64');
vi.stubEnv('PAYLOAD_KEY', PAYLOAD_KEY);
const install = useInstall({ KUBETIDE_PAYLOAD_CODEC: 'examples/payload-codec/encrypt.mjs', PAYLOAD_KEY });
const { replicas } = readersOf(admin);

/** Each payload in a history: `encrypted`, or else its text. Search attributes are Temporal's own, and never encoded. */
function payloadsIn(value): string[] {
  if (!(value instanceof Object) || value instanceof Uint8Array) return [];
  const encoding = value.metadata?.encoding;
  if (encoding) return [String(encoding) === 'binary/encrypted' ? 'encrypted' : String(value.data)];
  return Object.entries(value).flatMap(([key, inner]) => (key === 'searchAttributes' ? [] : payloadsIn(inner)));
}

test('with a codec, Temporal stores nothing readable, and the worker, the command and the client read it all', async () => {
  const { client, env } = install;
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 2 });
  await admin.create(web);
  await client.policies.apply(policy('nights', [{ namespace }], [open('night', { atMost: 0 })]));
  await expect.poll(replicas(web)).toBe(0);
  const scaled = await install.cli(
    'scale',
    'deploy/web',
    '-n',
    namespace,
    '--replicas=3',
    '--for=1h',
    '--reason=launch',
  );
  expect([scaled.code, await replicas(web)()], scaled.stderr).toEqual([0, 3]);
  expect((await install.cli('history', '-n', namespace)).stdout).toContain('launch');

  const { workflow } = client.workflows.temporal;
  for await (const { workflowId } of workflow.list()) {
    const { events } = await workflow.getHandle(workflowId).fetchHistory();
    // Markers also hold the SDK's own note of which local activity or patch they stand for.
    const payloads = events.map(
      (event) =>
        event.markerRecordedEventAttributes?.details.result ?? (event.markerRecordedEventAttributes ? [] : event),
    );
    expect(new Set(payloadsIn(payloads)), workflowId).toEqual(new Set(['encrypted']));
  }

  const plain = { ...env, KUBETIDE_PAYLOAD_CODEC: '' };
  const { default: codec } = await import('../../../examples/payload-codec/encrypt.mjs');
  const [given, without] = await Promise.all([
    Kubetide.connect({ env: plain, payloadCodecs: [codec] }),
    Kubetide.connect({ env: plain }),
  ]);
  onTestFinished(() => Promise.all([given.close(), without.close()]));
  expect(await given.policies.status('nights')).toMatchObject({ state: 'running' });
  const advice = { type: 'InvalidInput', message: expect.stringContaining('KUBETIDE_PAYLOAD_CODEC') };
  await expect(without.policies.status('nights')).rejects.toMatchObject(advice);
  await expect(without.history()).rejects.toMatchObject(advice);
  await client.policies.delete('nights');
});

test('a module that is no codec stops the worker, which would otherwise store plain text', async () => {
  const path = writePrivate(newFolder(), 'codec.mjs', 'export default { encode() {} };');
  expect(await runCli({ ...install.env, KUBETIDE_PAYLOAD_CODEC: path }, ['worker'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`KUBETIDE_PAYLOAD_CODEC: ${path}: its default export must have the methods`),
  });
});
