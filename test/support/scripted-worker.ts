// The real workflows with activities that a test scripts, for races that real servers cannot be made to time.
import { fileURLToPath } from 'node:url';
import { Context } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { uniqueName } from './sandbox.ts';

const workflowBundle = { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) };

Runtime.install({ logger: new DefaultLogger('ERROR') });

export async function withScriptedWorker(
  address: string,
  activities: object,
  work: (taskQueue: string) => Promise<void>,
) {
  const taskQueue = uniqueName('scripted');
  const connection = await NativeConnection.connect({ address });
  const options = { connection, taskQueue, workflowBundle, activities, maxHeartbeatThrottleInterval: 100 };
  const worker = await Worker.create(options);
  await worker.runUntil(() => work(taskQueue)).finally(() => connection.close());
}

/** For an activity. It rejects when the activity is cancelled. */
export async function heartbeatUntil(holds: () => unknown) {
  while (!holds()) {
    Context.current().heartbeat();
    await Context.current().sleep(50);
  }
}
