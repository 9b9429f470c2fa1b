import { setTimeout as delay } from 'node:timers/promises';
import { NativeConnection } from '@temporalio/worker';
import { messageOf } from '../domain/errors.ts';
import type { Log } from '../domain/log.ts';
import type { TemporalSettings } from '../client/temporal-settings.ts';

/** Waits for Temporal and its namespace, however long they take. */
export async function connectWhenUp(
  settings: TemporalSettings,
  log: Log,
  signal: AbortSignal,
): Promise<NativeConnection> {
  const { namespace, connection: options } = settings;
  for (let attempt = 0; ; attempt++) {
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect(options);
      await connection.workflowService.describeNamespace({ namespace });
      return connection;
    } catch (error) {
      await connection?.close();
      if (attempt % 30 === 0)
        log.warn('Waiting for Temporal', { address: options.address, namespace, cause: messageOf(error) });
    }
    await delay(1000, undefined, { signal });
  }
}
