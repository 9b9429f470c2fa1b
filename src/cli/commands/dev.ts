import { once } from 'node:events';
import { Option, type Command } from '@commander-js/extra-typings';
import { Kubetide } from '../../client.ts';
import { KubetideError } from '../../domain/errors.ts';
import { resolveOneCluster } from '../../domain/where.ts';
import { readKubeconfig } from '../../kube/kubeconfig.ts';
import { createDemoWorkloads, demoPolicy, followDemo } from '../../sandbox/demo.ts';
import type { Admin } from '../../sandbox/kubernetes/admin.ts';
import { temporaryFolder } from '../../sandbox/process/reaper.ts';
import { findPrograms } from '../../sandbox/programs.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { writeShellSetUp } from '../../sandbox/shell.ts';
import { startTemporal } from '../../sandbox/temporal.ts';
import { runWorker } from '../../worker.ts';
import { logAsJson } from '../../worker/log.ts';
import { currentUser } from '../connect.ts';
import { examples } from '../options.ts';
import { settingsFromEnv } from '../settings.ts';
import { stopSignal } from '../signals.ts';

interface Servers {
  env: Record<string, string>;
  programs: Record<string, string>;
  admin?: Admin;
  stop: () => Promise<void>;
}

export function define(command: Command): void {
  command
    .addOption(
      new Option('--context <name>', 'use this cluster of your kubeconfig, and start only Temporal').conflicts([
        'demo',
        'once',
      ]),
    )
    .option('--demo', 'create a few workloads, and show a policy raise them, put them to sleep and bring them back')
    .addOption(new Option('--once', 'stop after the demo; exit 0 only if the sizes were right').implies({ demo: true }))
    .addHelpText('after', examples('kubetide dev --demo', 'kubetide dev --context kind-kind'))
    .action(async ({ context, demo, once: isOnce }) => {
      const own = context === undefined ? undefined : ownContext(context);
      const settings = { ...settingsFromEnv(process.env), contexts: own === undefined ? [] : [own] };
      const signal = stopSignal();
      const servers = await (own === undefined ? startAll() : startTemporalOnly());
      const folder = temporaryFolder('dev');
      const stopping = new AbortController();
      try {
        logAsJson('ERROR');
        // The user's own Temporal settings must not reach the sandbox.
        const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
        const env = {
          ...Object.fromEntries(inherited),
          ...servers.env,
          TEMPORAL_CONFIG_FILE: `${folder.path}/none.toml`,
        };
        let worker = Promise.resolve();
        await new Promise<void>(
          (onReady, reject) =>
            void (worker = runWorker({ settings, env, signal: stopping.signal, onReady })).catch(reject),
        );
        try {
          console.log(`\nTemporal UI: ${servers.env['KUBETIDE_UI_URL']}`);
          console.log(
            `For kubetide, kubectl and temporal in another terminal:  source ${writeShellSetUp(folder.path, servers.env, servers.programs)}\n`,
          );
          if (demo && servers.admin) await runDemo(servers.admin, env, signal);
          if (isOnce) return;
          console.log(
            `${demo ? 'Try: kubetide history, kubetide plan -f examples/shop.yaml. ' : ''}Ctrl-C stops everything.`,
          );
          if (!signal.aborted) await Promise.race([once(signal, 'abort'), worker]);
        } catch (error) {
          if (!signal.aborted || isOnce) throw error;
        } finally {
          stopping.abort();
          await worker;
        }
      } finally {
        await servers.stop();
        folder.remove();
      }
    });
}

function ownContext(name: string): string {
  const clusters = readKubeconfig(process.env).contexts.map((context) => ({
    context: context.name,
    name: context.cluster,
  }));
  return resolveOneCluster({ clusters }, { cluster: name }).context;
}

async function startAll(): Promise<Servers> {
  console.log('Starting etcd, kube-apiserver, kube-controller-manager and Temporal on loopback…');
  const sandbox = await startSandbox({ onProgress: console.log });
  const programs = await findPrograms(['kubectl', 'temporal']);
  return {
    env: { ...sandbox.env, KUBETIDE_UI_URL: sandbox.temporal.uiUrl },
    programs,
    admin: sandbox.cluster.admin,
    stop: () => sandbox.stop(),
  };
}

async function startTemporalOnly(): Promise<Servers> {
  console.log(
    'Starting Temporal on loopback. It forgets its workflows when it stops: "kubetide restore" then puts sizes back.',
  );
  const temporal = await startTemporal({ onProgress: console.log });
  const env = {
    TEMPORAL_ADDRESS: temporal.address,
    TEMPORAL_NAMESPACE: temporal.namespace,
    KUBETIDE_UI_URL: temporal.uiUrl,
  };
  return { env, programs: await findPrograms(['temporal']), stop: () => temporal.stop() };
}

async function runDemo(admin: Admin, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  const [kubetide] = await Promise.all([Kubetide.connect({ env }), createDemoWorkloads(admin)]);
  const start = Date.now();
  await kubetide.policies
    .apply(demoPolicy(start), { by: currentUser(), reason: 'the demo' })
    .finally(() => kubetide.close());
  const missed = await followDemo(admin, start, console.log, signal);
  if (missed.length > 0) throw new KubetideError('Conflict', `the sizes were not right\n${missed.join('\n')}`);
  console.log('Every size was right, and is back.\n');
}
