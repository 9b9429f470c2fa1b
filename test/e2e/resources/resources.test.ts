// One cluster and one worker, which has only the rights that the docs ask for, for all the parts in this folder.
import { afterAll, describe } from 'vitest';
import { useInstall } from '../../support/install.ts';
import { startReceiver } from '../../support/receiver.ts';
import { startResourceCluster } from '../../support/resources.ts';
import { describeAdmission } from './admission.ts';
import { describeApproval } from './approval.ts';
import { describeChanges } from './changes.ts';
import { describeCommands } from './commands.ts';
import { describePolicies } from './policies.ts';
import { describeReadiness } from './readiness.ts';
import { describeTenants } from './tenants.ts';

const cluster = await startResourceCluster();
afterAll(() => cluster.plane.stop());
await cluster.install();
const receiver = await startReceiver();
afterAll(() => receiver.close());

const install = useInstall(async () => ({
  KUBECONFIG: (await cluster.newWorker()).kubeconfig,
  KUBETIDE_MAX_REPLICAS: '50',
  KUBETIDE_PROTECTED_NAMESPACES: 'vault-*',
  KUBETIDE_APPROVAL_NAMESPACES: 'prod-*',
  KUBETIDE_NOTIFY_URL: `${receiver.url}/hook`,
  KUBETIDE_KEEP_FINISHED: '1s',
}));

describe.concurrent('resources', () => {
  describeAdmission(cluster);
  describePolicies(cluster, install);
  describeTenants(cluster, install);
  describeChanges(cluster, install);
  describeApproval(cluster, install);
  describeReadiness(cluster, receiver);
  describeCommands(cluster, install);
});
