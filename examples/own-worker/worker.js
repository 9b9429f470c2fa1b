// A team's own worker, with its workflows beside kubetide's. With the variables that "kubetide dev" prints:
//   node examples/own-worker/worker.js
//   temporal workflow execute --task-queue shop --type flashSale \
//     --input '{"namespace": "default", "hpa": "storefront", "lasts": "1m"}'
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from 'kubetide/activities';

const namespace = process.env.TEMPORAL_NAMESPACE ?? 'default';
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const kubetide = createActivities({ taskQueue: 'shop', maxReplicas: 200 });
try {
  const worker = await Worker.create({
    ...kubetide.workerOptions,
    connection,
    namespace,
    workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
    activities: { ...kubetide.activities, announce: async (/** @type {string} */ text) => console.log(text) },
  });
  kubetide.startSweepers(new Client({ connection, namespace }));
  await worker.run();
} finally {
  await kubetide.close();
  await connection.close();
}
