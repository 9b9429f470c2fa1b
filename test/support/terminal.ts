import { runCli, type Env } from './worker.ts';

const NODE_OPTIONS = `--import=${new URL('terminal.mjs', import.meta.url).href}`;

/** Runs the command as if on a terminal, where someone types `answer` at its question. */
export const runAnswering = (env: Env, answer: string, args: string[]) =>
  runCli({ ...env, NODE_OPTIONS }, args, `${answer}\n`);
