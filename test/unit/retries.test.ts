import { setTimeout as delay } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { expect, test } from 'vitest';
import { retryInterceptors } from '../../src/client/support/retries.ts';
import { freePort, LOOPBACK } from '../../src/sandbox/process/ports.ts';

test('a call that is waiting for its retry fails when the client closes, and throws nowhere else', async () => {
  const connection = Connection.lazy({ address: `${LOOPBACK}:${await freePort()}`, interceptors: retryInterceptors() });
  const outcome = connection.workflowService.getSystemInfo({}).catch((error: unknown) => error);
  await delay(300);
  await connection.close();
  expect(await outcome).toMatchObject({ code: 1 });
});
