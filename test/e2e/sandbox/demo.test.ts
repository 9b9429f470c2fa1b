import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newFolder } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

test("the demo runs on servers of its own, whatever the user's settings say", async () => {
  const KUBECONFIG = join(newFolder(), 'kubeconfig');
  writeFileSync(KUBECONFIG, '[this is no kubeconfig');
  const { code, stdout, stderr } = await runCli({ KUBECONFIG, TEMPORAL_ADDRESS: '127.0.0.1:1' }, ['dev', '--once']);
  expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/\$ kubectl apply -f demo.yaml\n.*created[^]*\$ kubectl get scalingpolicies\n.*\ndemo +True/);
  expect(stdout).toMatch(
    /demo +True[^]*checkout 6\/6[^]*checkout 0\/0.*db hibernated[^]*checkout 0\/0.*db [01]\/2[^]*Every size was right/,
  );
  expect(stdout).toMatch(/Temporal UI has the story.*\n +http:\/\/127\.0\.0\.1:\d+\/.*\/policy%2Fdemo%40sandbox\n/);
});
