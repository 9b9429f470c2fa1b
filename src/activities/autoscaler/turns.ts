import pLimit from 'p-limit';

const AT_ONCE = 8;
/** Work that takes this long gives up its place, so that a server that hangs delays no other. */
const SLOW = 250;

/** Lets a few chores run at a time. Ten thousand requests begun at once would cost hundreds of megabytes. */
export function turns(): (work: () => Promise<void>) => Promise<void> {
  const limit = pLimit(AT_ONCE);
  return async (work) => {
    const leave = await new Promise<() => void>(
      (enter) => void limit(() => new Promise<void>((resolve) => enter(resolve))),
    );
    const timer = setTimeout(leave, SLOW).unref();
    try {
      await work();
    } finally {
      clearTimeout(timer);
      leave();
    }
  };
}
