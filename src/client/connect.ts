import { createConnection } from 'node:net';
import { Connection } from '@temporalio/client';
import { KubetideError, messageOf } from '../domain/errors.ts';
import type { TemporalSettings } from '../temporal-settings.ts';

/** Fails at once if nothing listens there, where gRPC alone would go on trying until its timeout. */
export async function connect(options: TemporalSettings['connection']): Promise<Connection> {
  const connection = Connection.lazy({ ...options, connectTimeout: '10s' });
  const { hostname, port } = URL.parse(`tcp://${options.address}`) ?? {};
  const probe = hostname && port ? createConnection(Number(port), hostname.replace(/^\[|]$/g, '')) : undefined;
  const refused = new Promise<never>((_, reject) => {
    // Any other failure may be the probe's own, as behind a proxy.
    probe?.on(
      'error',
      (error: NodeJS.ErrnoException) =>
        error.code === 'ECONNREFUSED' && reject(new Error('the connection was refused')),
    );
  });
  try {
    await Promise.race([connection.ensureConnected(), refused]);
    return connection;
  } catch (error) {
    await connection.close();
    const message = `Temporal does not answer at ${options.address} (TEMPORAL_ADDRESS): ${messageOf(error)}`;
    throw new KubetideError('Unavailable', message, { cause: error });
  } finally {
    probe?.destroy();
  }
}
