import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';

/**
 * Runs in a process of its own. Its input closes when the parent ends, however it ends, and the last
 * line read by then lists what the parent left behind.
 */
const REAPER = `
let left = [];
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => { try { left = JSON.parse(line); } catch {} })
  .on('close', () => {
    for (const pid of left.filter((item) => typeof item === 'number')) {
      try { process.kill(pid, 'SIGKILL'); } catch {}
    }
    setTimeout(() => {
      for (const folder of left.filter((item) => typeof item === 'string')) {
        try { require('node:fs').rmSync(folder, { recursive: true, force: true, maxRetries: 10 }); } catch {}
      }
    }, left.length > 0 ? 200 : 0);
  });
`;

const entrusted = new Set<number | string>();
let reaper: Writable | undefined;

/** Ends a process (by id) or removes a folder (by path) once this process is gone. The result withdraws the order. */
export function reapOnExit(item: number | string): () => void {
  entrusted.add(item);
  tellReaper();
  return () => {
    if (entrusted.delete(item)) tellReaper();
  };
}

function tellReaper(): void {
  reaper ??= startReaper();
  reaper.write(`${JSON.stringify([...entrusted])}\n`);
  if (entrusted.size === 0) {
    reaper.end();
    reaper = undefined;
  }
}

function startReaper(): Writable {
  // Detached, so that a signal to the parent's process group does not reach it.
  const child = spawn(process.execPath, ['-e', REAPER], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: {},
    windowsHide: true,
  });
  child.unref();
  if (child.stdin instanceof Socket) child.stdin.unref();
  child.stdin.on('error', () => {
    if (reaper === child.stdin) reaper = undefined;
  });
  return child.stdin;
}

interface TemporaryFolder {
  path: string;
  remove: () => void;
}

/** A private folder that does not outlive this process. */
export function temporaryFolder(name: string, parent: string = tmpdir()): TemporaryFolder {
  const path = mkdtempSync(join(parent, `kubetide-${name}-`));
  const withdraw = reapOnExit(path);
  return {
    path,
    remove: () => {
      rmSync(path, { recursive: true, force: true, maxRetries: 10 });
      withdraw();
    },
  };
}
