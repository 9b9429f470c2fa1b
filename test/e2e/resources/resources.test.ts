import { afterAll } from 'vitest';
import { startResourceCluster } from '../../support/resources.ts';
import { describeAdmission } from './admission.ts';

const cluster = await startResourceCluster();
afterAll(() => cluster.plane.stop());
await cluster.install();

describeAdmission(cluster);
