import type { TestProject } from 'vitest/node';
import { temporaryFolder } from '../../src/sandbox/process/reaper.ts';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts';

declare module 'vitest' {
  interface ProvidedContext {
    sandbox: ReturnType<typeof details>;
  }
}

/** Starts the one sandbox that all end-to-end files share. */
export default async function setUp(project: TestProject) {
  const sandbox = await startSandbox({ onProgress: console.log });
  const scratch = temporaryFolder('tests');
  project.provide('sandbox', details(sandbox, scratch.path));
  return async () => {
    await sandbox.stop();
    scratch.remove();
  };
}

function details({ cluster, temporal, env }: Sandbox, scratch: string) {
  const { name, server, caPem, token, kubeconfig } = cluster;
  const { address, uiUrl, httpUrl, namespace } = temporal;
  return {
    cluster: { name, server, caPem, token, kubeconfig },
    temporal: { address, uiUrl, httpUrl, namespace },
    env,
    scratch,
  };
}
