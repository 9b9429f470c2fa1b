import { once } from 'node:events';
import { join } from 'node:path';
import { Kubetide } from '../../client/kubetide.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Settings } from '../../domain/settings.ts';
import { createDemoWorkloads, demoPolicy, followDemo } from '../../sandbox/demo.ts';
import type { Admin } from '../../sandbox/kubernetes/admin.ts';
import { temporaryFolder } from '../../sandbox/process/reaper.ts';
import { withTeardown } from '../../sandbox/process/teardown.ts';
import { writeShellSetUp } from '../../sandbox/shell.ts';
import { runWorker } from '../../worker.ts';
import { logAsJson } from '../../worker/log.ts';
import { currentUser } from '../support/connect.ts';
import { settingsFromEnv } from '../support/settings.ts';
import { stopSignal } from '../support/signals.ts';
import { startAll, startTemporalFor, type Servers } from './servers.ts';

interface Session {
  servers: Servers;
  env: NodeJS.ProcessEnv;
  /** The file to `source` in another terminal. */
  shellSetUp: string;
  /** Rejects if the worker fails. */
  working: Promise<void>;
}

export async function runDev(flags: { context?: string; demo?: true; once?: true }): Promise<void> {
  const signal = stopSignal();
  const { servers, env, shellSetUp, working, stop } = await startSession(flags.context);
  try {
    console.log(`\nTemporal UI: ${env['KUBETIDE_UI_URL']}`);
    const commands = ['kubetide', ...Object.keys(servers.programs)].join(', ');
    if (!flags.once) console.log(`To use it from another terminal (${commands}):  source ${shellSetUp}\n`);
    if (flags.demo && servers.admin) await runDemo(servers.admin, env, signal);
    if (flags.once) return;
    if (flags.demo) console.log('Try: kubetide history, or kubetide explain deploy/search -n shop');
    console.log('Ctrl-C stops everything.');
    if (!signal.aborted) await Promise.race([once(signal, 'abort'), working]);
  } catch (error) {
    if (!signal.aborted || flags.once) throw error;
  } finally {
    await stop();
    if (servers.farewell) console.log(servers.farewell);
  }
}

function startSession(context: string | undefined): Promise<Session & { stop: () => Promise<void> }> {
  const settings = settingsFromEnv(process.env);
  return withTeardown(async (defer) => {
    const servers = await (context === undefined ? startAll() : startTemporalFor(context));
    defer(servers.stop);
    const folder = temporaryFolder('dev');
    defer(folder.remove);

    // The user's own Temporal settings must not reach the sandbox.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
    const own = {
      ...servers.env,
      TEMPORAL_CONFIG_FILE: join(folder.path, 'none.toml'),
      KUBETIDE_TASK_QUEUE: settings.taskQueue,
    };
    const env = { ...Object.fromEntries(inherited), ...own };
    const { working, stop } = await startWorker({ ...settings, ...servers.settings }, env);
    defer(stop);
    return { servers, env, working, shellSetUp: writeShellSetUp(folder.path, own, servers.programs) };
  });
}

/** Resolves once the worker polls. */
function startWorker(
  settings: Settings,
  env: NodeJS.ProcessEnv,
): Promise<{ working: Promise<void>; stop: () => Promise<void> }> {
  logAsJson('ERROR');
  const stopping = new AbortController();
  return new Promise((resolve, reject) => {
    const working = runWorker({ settings, env, signal: stopping.signal, onReady: () => resolve({ working, stop }) });
    const stop = (): Promise<void> => {
      stopping.abort();
      return working;
    };
    working.catch(reject);
  });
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
