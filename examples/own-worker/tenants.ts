// With worker.js running:
//   kubectl apply -f examples/agents/stateful-tenant.yaml
//   temporal workflow execute --task-queue shop --type provisionTenant \
//     --input '{"namespace": "default", "tenant": "acme", "plan": "gold"}'
import { CancellationScope, executeChild, proxyActivities } from '@temporalio/workflow';
import { addInstances, removeInstances } from 'kubetide/workflows';

const { announce } = proxyActivities<{ announce: (text: string) => Promise<void> }>({ startToCloseTimeout: '1m' });

export interface SignUp {
  namespace: string;
  tenant: string;
  plan: string;
  /** How long the tenant's pod may take to be Ready. */
  timeout?: string;
}

/** Gives a new tenant a pod, and returns its address. If the pod is not Ready in time, the tenant is taken out again. */
export async function provisionTenant({
  namespace,
  tenant,
  plan,
  timeout = '5m',
}: SignUp): Promise<string | undefined> {
  const request = { namespace, agent: 'database', instances: [tenant], by: 'provisionTenant' };
  try {
    const settings = { env: { PLAN: plan }, labels: { plan } };
    const { instances } = await executeChild(addInstances, {
      args: [{ ...request, settings, timeout, reason: 'signed up' }],
    });
    const address = instances[0]?.address;
    await announce(`${tenant} is ready at ${address}.`);
    return address;
  } catch (error) {
    // Its volume stays, in case the tenant had one before.
    const undo = { ...request, reason: 'the sign-up failed' };
    await CancellationScope.nonCancellable(() => executeChild(removeInstances, { args: [undo] }));
    throw error;
  }
}
