import { execFile, type ExecFileOptions } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { MINUTE } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { reapOnExit } from '../process/reaper.ts';
import { tail } from '../process/server.ts';
import { fileName } from './catalog.ts';

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every copy of a program on PATH, in order. */
export function onPath(program: string): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, fileName(program))).filter(isExecutable);
}

export class ToolFailure extends KubetideError {
  /** All that the program printed; the message has only the end. */
  readonly output: string;

  constructor(command: string, output: string) {
    super('Unavailable', `${command} failed:\n${tail(output)}`);
    this.output = output;
  }
}

/** Runs a program to its end, and resolves with all that it printed. It does not outlive this process. */
export function runTool(program: string, args: string[], options: ExecFileOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const settings = { timeout: 30 * MINUTE, maxBuffer: 2 ** 26, ...options, encoding: 'utf8' } as const;
    const child = execFile(program, args, settings, (cause, stdout, stderr) => {
      withdraw?.();
      const output = stdout + stderr;
      if (cause === null) return resolve(output);
      reject(new ToolFailure([basename(program), ...args].join(' '), output || cause.message));
    });
    child.stdin?.end();
    const withdraw = child.pid === undefined ? undefined : reapOnExit(child.pid);
  });
}
