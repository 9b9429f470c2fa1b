import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isolatedEnv } from '../process/server.ts';
import { runTool } from '../programs/tools.ts';

const RESOURCES = fileURLToPath(new URL('../../../deploy/resources', import.meta.url));

export interface Kubectl {
  /** Its working folder, which is removed with the cluster. */
  folder: string;
  /** Resolves with all that it printed. */
  run: (...args: string[]) => Promise<string>;
}

/** A kubectl for one of the sandbox's clusters, with none of the user's settings. */
export function kubectlFor(program: string, kubeconfig: string): Kubectl {
  const folder = dirname(kubeconfig);
  const env = { ...isolatedEnv(folder), KUBECONFIG: kubeconfig };
  return { folder, run: (...args) => runTool(program, args, { cwd: folder, env }) };
}

/** Installs kubetide's definitions, admission policy and roles, and waits until the kinds are served. */
export async function installResources({ run }: Kubectl): Promise<void> {
  await run('apply', '--server-side', '-f', RESOURCES);
  await run('wait', '--for=condition=Established', '--timeout=60s', 'customresourcedefinitions', '--all');
}
