// A Service whose namespace wakes on a connection, its two wakers, and those who call it.
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../src/domain/errors.ts';
import type { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { startService } from '../../src/sandbox/kubernetes/service.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { ask, webProgram } from '../support/waker/callers.ts';
import { ON_LOOPBACK, wakersSlices } from '../support/waker/wakers.ts';
import { type Env, spawnCli } from '../support/worker.ts';
import { VISITED } from './fleet.ts';
import type { Journal } from './journal.ts';
import { type Call, wrongCalls } from './model/calls.ts';
import type { Check } from './model/history.ts';

const { cluster, namespace, name } = VISITED.second;
/** Longer than a waker takes to refuse a caller whose wake does not start. */
const CALL_TIME = 12_000;

/** `env` is a worker's, so that the waker's requests meet the same faults. As a pod is, it is restarted until it runs. */
export async function startWaker(env: Env, address: string) {
  const args = ['waker', '--context', cluster, '--address', address, '--via', 'kubernetes'];
  const start = () => spawnCli({ ...env, ...ON_LOOPBACK }, args);
  let waker = start();
  await waitUntil('the waker ran', () => {
    if (waker.child.exitCode !== null) waker = start();
    return waker.log().includes('is following');
  }).catch((cause) => {
    throw new Error(`the waker did not start:\n${waker.log()}`, { cause });
  });
  return { ...waker, env, address };
}

/** It lasts from round to round. kube-proxy and the pods' program are the sandbox's stand-ins. */
export async function startSite(admin: Admin, envs: Env[]) {
  await admin.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const delivered: string[] = [];
  const program = webProgram(delivered);
  const service = await startService(admin, { namespace, name, port: { name: 'http', port: 80 }, program });
  const wakers = await Promise.all(envs.map((env, index) => startWaker(env, `192.0.2.${index + 1}`)));
  let calls: Call[] = [];
  let count = 0;

  const slices = () => wakersSlices(admin, namespace);

  /** Failing is allowed while faults are injected. True if the application answered. */
  async function call(journal: Journal) {
    const path = `/call/${count++}`;
    const request = { port: service.port, method: 'POST', path, body: 'x', signal: AbortSignal.timeout(CALL_TIME) };
    journal.note(`${name}: POST ${path}`);
    const { status, body } = await ask(request).catch((error) => ({ status: undefined, body: messageOf(error) }));
    journal.note(`${name}: POST ${path}: ${status ?? 'no answer'}: ${body.trim()}`);
    const outcome = status === undefined ? 'cut off' : body === `POST ${path} 1` ? 'served' : 'refused';
    calls.push({ path, outcome });
    return outcome === 'served';
  }

  return {
    wakers,
    slices,
    call,

    beginRound() {
      [calls, delivered.length] = [[], 0];
    },

    /** Once the faults are over, a caller who keeps trying must get through. */
    async callUntilServed(journal: Journal, deadline: number): Promise<Check> {
      while (!(await call(journal))) {
        if (Date.now() > deadline)
          return { checked: 1, wrong: [{ name, problem: 'served no caller after the faults' }] };
        await delay(1000);
      }
      return { checked: 1, wrong: [] };
    },

    /** Once every hold has ended. */
    async check(): Promise<Check> {
      const left = (await slices()).map(({ metadata }) => ({ name, problem: `still has the slice ${metadata.name}` }));
      return { checked: calls.length, wrong: [...wrongCalls(name, calls, delivered), ...left] };
    },

    async stop() {
      for (const { child } of wakers) child.kill('SIGKILL');
      await Promise.all([service.stop(), ...wakers.map(({ exited }) => exited)]);
    },
  };
}
