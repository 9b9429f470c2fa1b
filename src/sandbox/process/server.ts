import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { reapOnExit } from './reaper.ts';
import { waitUntil } from './wait.ts';

const LOG_TAIL_LINES = 20;

interface ServerSpec {
  program: string;
  args: string[];
  /** The server's home, working folder and place for its log. */
  folder: string;
  env?: Record<string, string>;
  /** Polled until it neither throws nor answers false. It must not mistake another server on the port for this one. */
  ready: (log: () => string) => unknown;
}

/** A server process that can be stopped and started again, on the same ports and data. Both are safe to repeat. */
export interface Server {
  /** Resolves when the server answers. */
  start: () => Promise<void>;
  /** Kills the process, as a crash would. */
  stop: () => Promise<void>;
}

/** Starts a server and waits until it is ready. A failure carries the end of the server's log. */
export async function startServer(spec: ServerSpec): Promise<Server> {
  let current: Run | undefined;
  const server: Server = {
    start: () => {
      if (current === undefined || current.ended.aborted) current = launch(spec);
      return current.ready;
    },
    stop: async () => current?.kill(),
  };
  await server.start();
  return server;
}

/** The whole environment of a sandbox program: none of the user's settings, proxies or credentials. */
export function isolatedEnv(home: string): Record<string, string> {
  const { PATH = '', SystemRoot, GOGC = '100' } = process.env;
  const windows = SystemRoot === undefined ? undefined : { SystemRoot, USERPROFILE: home, APPDATA: home, TEMP: home };
  return { PATH, GOGC, HOME: home, TMPDIR: home, ...windows };
}

interface Run {
  ready: Promise<void>;
  ended: AbortSignal;
  kill: () => Promise<void>;
}

function launch({ program, args, folder, env, ready }: ServerSpec): Run {
  const name = basename(program);
  const logFile = join(folder, `${name}.log`);
  const output = openSync(logFile, 'w');
  // Detached, so that Ctrl-C reaches the parent alone, which can then finish its work before the servers go.
  const child = spawn(program, args, {
    cwd: folder,
    env: { ...isolatedEnv(folder), ...env },
    stdio: ['ignore', output, output],
    detached: true,
    windowsHide: true,
  });
  closeSync(output);
  const withdraw = child.pid === undefined ? undefined : reapOnExit(child.pid);

  const end = new AbortController();
  const exited = new Promise<Error>((resolve) => {
    child.once('error', resolve);
    child.once('exit', (code, signal) => resolve(new Error(`it ended with ${signal ?? `exit code ${code}`}`)));
  }).then((reason) => {
    withdraw?.();
    end.abort(reason);
  });
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await exited;
  };

  const log = (): string => readFileSync(logFile, 'utf8');
  const fail = async (cause: unknown): Promise<never> => {
    await kill();
    throw new KubetideError('Unavailable', `${name} did not start: ${messageOf(cause)}\n${tail(log())}`, { cause });
  };
  return { ready: waitUntil('it was ready', () => ready(log), end.signal).catch(fail), ended: end.signal, kill };
}

/** The last lines of a program's output, indented, for an error message. */
export function tail(output: string): string {
  return output
    .trimEnd()
    .split('\n')
    .slice(-LOG_TAIL_LINES)
    .map((line) => `  ${line}`)
    .join('\n');
}
