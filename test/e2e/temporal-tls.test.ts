import { afterAll, describe, test } from 'vitest';
import { createCertificateAuthority, writePrivate } from '../../src/sandbox/certificates.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { newInstall } from '../support/install.ts';
import { deployment } from '../support/manifests.ts';
import { admin, newFolder, newNamespace, sandbox } from '../support/sandbox.ts';
import { SERVER_NAME, startTemporalGate } from '../support/temporal-gate.ts';
import { runCli, startWorker } from '../support/worker.ts';

const API_KEY = 'the-right-key';
const file = (text: string) => writePrivate(newFolder(), 'file', text);

const byCertificate = await startTemporalGate(sandbox.temporal.address, { certificate: true });
const byKey = await startTemporalGate(sandbox.temporal.address, { apiKey: API_KEY });
afterAll(() => [byCertificate, byKey].forEach((gate) => gate.close()));

const trusting = ({ address, ca }) => ({ TEMPORAL_ADDRESS: address, TEMPORAL_TLS_SERVER_CA_CERT_PATH: file(ca.caPem) });
const { cert, key } = await byCertificate.ca.issueClient('kubetide');
const stranger = await createCertificateAuthority('stranger');

const profile = `[profile.production]
address = "${byKey.address}"
api_key = "${API_KEY}"
tls = { server_ca_cert_path = "${file(byKey.ca.caPem)}" }`;

describe.concurrent('Temporal behind TLS', () => {
  test.for([
    {
      name: 'a client certificate and a server name',
      env: {
        ...trusting(byCertificate),
        TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
        TEMPORAL_TLS_CLIENT_CERT_PATH: file(cert),
        TEMPORAL_TLS_CLIENT_KEY_PATH: file(key),
      },
    },
    {
      name: 'an API key in a profile',
      env: { TEMPORAL_ADDRESS: '', TEMPORAL_CONFIG_FILE: file(profile), TEMPORAL_PROFILE: 'production' },
    },
  ])('the worker and the CLI work with $name', async ({ env: given }, { expect, onTestFinished }) => {
    const namespace = await newNamespace();
    const web = deployment({ namespace, name: 'web', replicas: 1 });
    const env = await newInstall({ ...given, KUBETIDE_ALLOWED_NAMESPACES: namespace });
    const [worker] = await Promise.all([startWorker(env), admin.create(web)]);
    onTestFinished(() => worker.kill());

    const scaled = await runCli(env, [
      'scale',
      'deploy/web',
      '-n',
      namespace,
      '--replicas',
      '3',
      '--permanent',
      '--yes',
    ]);
    expect(scaled.code, scaled.stderr).toBe(0);
    expect(await admin.get(web)).toMatchObject({ spec: { replicas: 3 } });
    expect(worker.log()).not.toContain(API_KEY);
    if ('TEMPORAL_TLS_SERVER_NAME' in given) expect(byCertificate.serverNames).toContain(SERVER_NAME);
  });

  test.for([
    { name: 'no client certificate', env: trusting(byCertificate), cause: /certificate/i },
    {
      name: 'a wrong API key',
      env: { ...trusting(byKey), TEMPORAL_API_KEY: 'another-key' },
      cause: /the API key is wrong/,
    },
    {
      name: 'a server that it does not trust',
      env: { ...trusting({ ...byKey, ca: stranger }), TEMPORAL_API_KEY: API_KEY },
      cause: /certificate/i,
    },
  ])('the CLI names the cause of $name', async ({ env, cause }, { expect }) => {
    expect(await runCli(env, ['history'])).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
  });

  test('a worker that is refused says why', async ({ expect, onTestFinished }) => {
    const worker = await startWorker({ ...trusting(byKey), TEMPORAL_API_KEY: 'another-key' }, { wait: false });
    onTestFinished(() => worker.kill());
    await waitUntil('the worker complained', () => worker.log().includes('Waiting for Temporal'));
    expect(worker.log()).toContain('the API key is wrong');
  });
});
