import { executeChild, proxyActivities } from '@temporalio/workflow';
import { describeHpa, resizeHpa } from 'kubetide/workflows';

// A worker on kubetide's task queue must have all of its workflows.
export * from 'kubetide/workflows';
export { provisionTenant } from './tenants.js';

const { announce } = proxyActivities<{ announce: (text: string) => Promise<void> }>({ startToCloseTimeout: '1m' });

export interface Sale {
  namespace: string;
  hpa: string;
  lasts: string;
}

/** Doubles an HPA's bounds for as long as a sale lasts. Cancelling the sale puts them back early. */
export async function flashSale({ namespace, hpa: name, lasts }: Sale): Promise<void> {
  const { sizing } = await executeChild(describeHpa, { args: [{ namespace, name }] });
  const [min, max] = [sizing.minReplicas * 2, sizing.maxReplicas * 2];
  await announce(`Raising ${name} to between ${min} and ${max} pods for ${lasts}.`);
  // The child ends when the bounds are back.
  await executeChild(resizeHpa, {
    args: [{ namespace, name, min, max, for: lasts, by: 'flashSale', reason: 'a flash sale' }],
    parentClosePolicy: 'REQUEST_CANCEL',
  });
  await announce(`${name} is back to normal.`);
}
