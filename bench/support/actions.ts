import type { Sandbox } from '../../src/sandbox/sandbox.ts';

export const MONTH = 30 * 24 * 3600_000;

/** What Temporal Cloud would bill a namespace for while `work` runs, by the server's own `action` metric. */
export async function actionsIn(sandbox: Sandbox, namespace: string, work: () => Promise<unknown>): Promise<number> {
  const before = await actionsSoFar(sandbox, namespace);
  await work();
  return (await actionsSoFar(sandbox, namespace)) - before;
}

async function actionsSoFar({ temporal }: Sandbox, namespace: string): Promise<number> {
  const lines = (await (await fetch(temporal.metricsUrl)).text()).split('\n');
  const label = `namespace="${namespace.replaceAll('-', '_')}"`;
  const own = lines.filter((line) => line.startsWith('action{') && line.includes(label));
  if (own.length === 0) throw new Error(`Temporal has counted no action for ${namespace}`);
  return own.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
