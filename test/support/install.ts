import { newTemporalNamespace, sandbox } from './sandbox.ts';
import { type Env, useWorker } from './worker.ts';

/** The variables of one kubetide installation on the shared sandbox. */
export async function newInstall(settings: Env = {}): Promise<Env> {
  return { ...sandbox.env, TEMPORAL_NAMESPACE: await newTemporalNamespace(), ...settings };
}

/** A worker, a client and the CLI on the shared sandbox, for the tests of one file. */
export const useInstall = (settings: Env | (() => Promise<Env>) = {}) =>
  useWorker(async () => newInstall(typeof settings === 'function' ? await settings() : settings));
