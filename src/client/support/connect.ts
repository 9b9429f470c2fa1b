import { createConnection } from 'node:net';
import { Connection, isGrpcServiceError } from '@temporalio/client';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { TemporalSettings } from '../temporal-settings.ts';
import { grpcFailureType } from './errors.ts';
import { retryInterceptors } from './retries.ts';

// The SDK means to set this, but leaves out the option's prefix.
const LARGE_MESSAGES = { 'grpc.max_receive_message_length': 128 * 2 ** 20 };

type Options = TemporalSettings['connection'];

/** Fails at once if nothing listens there, where gRPC alone would go on trying until its timeout. */
export async function connect(options: Options): Promise<Connection> {
  const connection = Connection.lazy({
    ...options,
    connectTimeout: '10s',
    channelArgs: LARGE_MESSAGES,
    interceptors: retryInterceptors(),
  });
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
    throw explained(options, (await askOnce(options)) ?? error);
  } finally {
    probe?.destroy();
  }
}

/** A failed connection says only that time ran out. A call that is not retried names the certificate or the key. */
async function askOnce(options: Options): Promise<unknown> {
  const connection = Connection.lazy({ ...options, interceptors: [] });
  try {
    await connection.withDeadline(Date.now() + 3000, () => connection.workflowService.getSystemInfo({}));
    return undefined;
  } catch (error) {
    return error;
  } finally {
    await connection.close();
  }
}

function explained({ address }: Options, cause: unknown): KubetideError {
  const details = (isGrpcServiceError(cause) ? cause.details : messageOf(cause))
    .replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*$/gs, '')
    .replace(/.*ECONNREFUSED.*/s, 'the connection was refused')
    .trim();
  return grpcFailureType(cause) === 'Forbidden'
    ? new KubetideError('Forbidden', `Temporal at ${address} refuses the credentials: ${details}`, { cause })
    : new KubetideError('Unavailable', `Temporal does not answer at ${address} (TEMPORAL_ADDRESS): ${details}`, {
        cause,
      });
}
