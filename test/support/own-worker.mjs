// A team's own worker that never calls startSweepers.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from '../../dist/exports/activities.js';

const { activities, workerOptions } = createActivities();
const worker = await Worker.create({
  ...workerOptions,
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  namespace: process.env.TEMPORAL_NAMESPACE,
  workflowBundle: { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) },
  activities,
});
await worker.run();
