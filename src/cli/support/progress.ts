import { setTimeout as delay } from 'node:timers/promises';
import { printable } from '../../domain/text.ts';

const INTERVAL = 500;

/**
 * While `work` runs, shows what `describe` says on standard error: in place on a terminal, and otherwise as a new
 * line when it differs. Work that is quick shows nothing.
 */
export async function withProgress<T>(work: Promise<T>, describe: () => Promise<string | undefined>): Promise<T> {
  const done = new AbortController();
  const { isTTY, columns } = process.stderr;
  let last: string | undefined;
  const show = async (): Promise<void> => {
    for (;;) {
      await delay(INTERVAL, undefined, { signal: done.signal });
      const line = await describe().catch(() => undefined);
      if (done.signal.aborted || line === undefined || line === last) continue;
      last = line;
      process.stderr.write(
        isTTY ? `\r\u001b[K${printable(line).slice(0, (columns || 80) - 1)}` : `${printable(line)}\n`,
      );
    }
  };
  show().catch(() => undefined);
  try {
    return await work;
  } finally {
    done.abort();
    if (isTTY && last !== undefined) process.stderr.write('\r\u001b[K');
  }
}
