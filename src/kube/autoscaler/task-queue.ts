import pLimit from 'p-limit';

const AT_ONCE = 8;
/** Work that takes this long gives up its place, so that a server that hangs delays no other. */
const SLOW = 250;

/** Lets a few chores run at a time. Ten thousand requests begun at once would cost hundreds of megabytes. */
export function turns(): (work: () => Promise<void>) => Promise<void> {
  const limit = pLimit(AT_ONCE);
  return async (work) => {
    // The promise travels in an object, so that the turn can end before it settles.
    const { done } = await limit(async () => {
      const started = { done: work() };
      await settledOrSlow(started.done);
      return started;
    });
    await done;
  };
}

function settledOrSlow(work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SLOW).unref();
    const settled = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(settled, settled);
  });
}
