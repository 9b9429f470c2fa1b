// The tarball, unpacked outside the checkout beside only its production dependencies.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { Kubetide } from '../../../src/client/kubetide.ts';
import { reapOnExit } from '../../../src/sandbox/process/reaper.ts';
import { eventually } from '../../support/autoscaler-cluster.ts';
import { newInstall } from '../../support/install.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { admin, helm, kubectl, newFolder, newNamespace } from '../../support/sandbox.ts';

const project = newFolder();
const installed = join(project, 'node_modules/kubetide');
const run = async (file: string, args: string[], cwd = project) =>
  (
    await promisify(execFile)(file, args, { cwd }).catch((error) =>
      Promise.reject(new Error(error.message + error.stdout)),
    )
  ).stdout;
const node = (code: string) => run(process.execPath, ['--input-type=module', '-e', code]);

beforeAll(async () => {
  // npm runs `prepare` whatever it is told, and that would rebuild dist/ under the other test files.
  const source = newFolder();
  for (const entry of [...manifest.files.filter((one) => !one.startsWith('!')), 'LICENSE'])
    cpSync(entry, join(source, entry), { recursive: true, verbatimSymlinks: true });
  writeFileSync(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const tarball = (await run('npm', ['pack', '--silent', '--offline', source])).trim();
  mkdirSync(installed, { recursive: true });
  await run('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1']);
  for (const name of [...Object.keys(manifest.dependencies), '@types/node']) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve('node_modules', name), link);
  }
  writeFileSync(join(project, 'package.json'), '{"type": "module"}');
  cpSync(join(installed, 'examples/own-worker'), project, { recursive: true });
});

describe.concurrent('the package', () => {
  test('has a command that runs, the licences of what it bundles, and a whole chart', async ({ expect }) => {
    const bin = join(installed, manifest.bin.kubetide);
    expect(await run(bin, ['--version'])).toBe(`${manifest.version}\n`);
    expect(await run(bin, ['plan', '--offline', '-f', join(installed, 'examples/shop.yaml')])).toContain('shop');
    expect(readFileSync(join(installed, 'dist/cli/LICENSES.txt'), 'utf8')).toMatch(/^zod \d/m);
    expect(statSync(join(installed, 'dist/workflow-bundle.js')).isFile()).toBe(true);
    expect(readdirSync(installed)).not.toContain('src');
    const values = 'image.repository=x,temporal.address=x:1,schedules.enabled=true,schedules.installCrds=true';
    expect(await helm('template', join(installed, 'dist/chart'), '--set', values)).toContain(
      'scalingschedules.zalando.org',
    );
  });

  test('pins the SDK that its workflow bundle was built with', async ({ expect }) => {
    const [annotation] = readFileSync(join(installed, 'dist/workflow-bundle.js'), 'utf8').split('\n', 1);
    expect(annotation).toContain(`"${manifest.dependencies['@temporalio/worker']}"`);
  });

  test('exports little, and its client loads neither the worker nor the Kubernetes client', async ({ expect }) => {
    const refuse = `export function resolve(specifier, context, next) {
      if (/@temporalio.worker|@kubernetes|.kube[/]/.test(specifier)) throw new Error('loaded ' + specifier);
      return next(specifier, context);
    }`;
    const namesOf = (entry: string, first = '') =>
      node(`${first}; console.log(Object.keys(await import('${entry}')).join())`);
    const guard = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(refuse)}`)})`;
    expect(await namesOf('kubetide', guard)).toBe('Kubetide,KubetideError\n');
    await expect(namesOf('kubetide/activities', guard)).rejects.toThrow(/loaded @temporalio.worker/);
    await expect(namesOf('kubetide/dist/client/kubetide.js')).rejects.toThrow('ERR_PACKAGE_PATH_NOT_EXPORTED');
  });

  test('has types that a strict project compiles against', async ({ expect }) => {
    const program = `
      import { executeChild } from '@temporalio/workflow';
      import { Kubetide, KubetideError, type ChangeResult } from 'kubetide';
      import { createActivities } from 'kubetide/activities';
      import { scaleTarget, scalingPolicy } from 'kubetide/workflows';
      const kubetide = await Kubetide.connect();
      export const result: ChangeResult = await kubetide.changes.wake({ namespace: 'shop', for: '1h' });
      export const isMissing = (error: unknown) => error instanceof KubetideError && error.type === 'NotFound';
      // @ts-expect-error
      kubetide.workflows;
      // @ts-expect-error
      await executeChild(scalingPolicy, { args: [{ policy: { kind: 'Policy' } }] });
      // @ts-expect-error
      await executeChild(scaleTarget, { args: [{ namespace: 'shop', replicas: '3' }] });
      // @ts-expect-error
      createActivities({ maxReplica: 5 });`;
    writeFileSync(join(project, 'program.ts'), program);
    const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node', 'program.ts', 'workflows.ts'];
    expect(await run(resolve('node_modules/.bin/tsc'), flags)).toBe('');
  });

  test("runs in a team's own worker, as a child of its workflow", async ({ expect, onTestFinished }) => {
    const [env, namespace] = await Promise.all([newInstall(), newNamespace()]);
    const scaler = hpa({ namespace, name: 'web', min: 2, max: 5 });
    await Promise.all([admin.create(deployment({ namespace, name: 'web' })), admin.create(scaler)]);
    const worker = spawn(process.execPath, ['worker.js'], {
      cwd: project,
      env: { ...process.env, ...env },
      detached: true,
    });
    const exited = once(worker, 'exit').finally(reapOnExit(worker.pid!));
    let output = '';
    for (const stream of [worker.stdout, worker.stderr]) stream.on('data', (text) => (output += text));
    const client = await Kubetide.connect({ env: { ...env, KUBETIDE_TASK_QUEUE: 'shop' } });
    onTestFinished(() => (worker.kill('SIGKILL'), client.close()));

    const args = [{ namespace, hpa: 'web', lasts: '1h' }];
    const sale = await client.workflows.temporal.workflow.start('flashSale', {
      workflowId: 'sale',
      taskQueue: 'shop',
      args,
    });
    await eventually(() => output, expect.stringContaining('Raising web to between 4 and 10 pods'));
    await eventually(() => admin.get(scaler), { spec: { minReplicas: 4, maxReplicas: 10 } });
    await eventually(() => client.workflows.isRunning(`sweep/sandbox`), true);
    await sale.cancel();
    await eventually(() => admin.get(scaler), { spec: { minReplicas: 2, maxReplicas: 5 } });

    await kubectl('apply', '-n', namespace, '-f', 'examples/agents/stateful-tenant.yaml');
    const provision = (tenant: string, timeout?: string) =>
      client.workflows.temporal.workflow.execute('provisionTenant', {
        workflowId: tenant,
        taskQueue: 'shop',
        args: [{ namespace, tenant, plan: 'gold', timeout }],
      });
    expect(await provision('acme')).toBe(`acme.databases.${namespace}.svc`);
    const neverReady = { template: { metadata: { annotations: { 'sandbox.kubetide.dev/ready': 'never' } } } };
    await admin.patch(`/api/v1/namespaces/${namespace}/podtemplates/database`, neverReady);
    await expect(provision('globex', '1s')).rejects.toThrow();
    expect((await client.agents.status({ namespace, agent: 'database' })).instances).toMatchObject([{ id: 'acme' }]);
    worker.kill('SIGTERM');
    expect(await exited, output).toEqual([0, null]);
  });
});
