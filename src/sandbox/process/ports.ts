import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { KubetideError, messageOf } from '../../domain/errors.ts';

export const LOOPBACK = '127.0.0.1';

// Below the range from which outgoing connections draw, so that a stopped server finds its port free again.
const FIRST_PORT = 20_000;
const LAST_PORT = 32_000;
const ATTEMPTS = 5;

/** A loopback port on which nothing listens now. */
export async function freePort(): Promise<number> {
  for (let tried = 0; tried < 200; tried++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    if (await isFree(port)) return port;
  }
  throw new KubetideError('Unavailable', `found no free port on ${LOOPBACK} between ${FIRST_PORT} and ${LAST_PORT}`);
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/** Runs `start` again when another process took one of its ports between the choosing and the listening. */
export async function retryIfPortTaken<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      const taken = /address already in use|only one usage of each socket address/i.test(messageOf(error));
      if (!taken || attempt === ATTEMPTS) throw error;
    }
  }
}
