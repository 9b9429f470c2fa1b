import * as z from 'zod';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import type { BcsApplication, BcsDeployment, BcsTaskGroup } from '../../domain/autoscaler/bcs.ts';
import { autoscalerNamespaceSchema } from '../../domain/autoscaler/document.ts';
import { keyOf, type AutoscalerName } from '../../domain/autoscaler/names.ts';
import { pageOf, type Page } from '../../domain/autoscaler/page.ts';
import { publicPart, type Autoscaler } from '../../domain/autoscaler/record.ts';
import { statusChangeSchema } from '../../domain/autoscaler/status.ts';
import { parseUuid } from '../../domain/autoscaler/uuid.ts';
import { namespaceSchema, objectNameSchema } from '../../domain/names.ts';
import { fields, validate } from '../../domain/validate.ts';
import { findRecord, getBcsObject, listRecords, listTaskGroups } from '../../kube/autoscaler/reads.ts';
import { BCS_APPLICATIONS, BCS_DEPLOYMENTS } from '../../kube/autoscaler/views.ts';
import { remove, store, update, withUuid, type Removed, type Stored } from '../../kube/autoscaler/store.ts';
import type { ClusterAccess } from '../../kube/autoscaler/targets.ts';
import { noSuchAutoscaler } from '../../kube/autoscaler/writes.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { onCluster } from './on-cluster.ts';

/** An activity on one cluster. Its `request` comes from any Temporal client, so it is checked here. */
export type StoreActivity<Request, Result> = (input: { context: string; request: Request }) => Promise<Result>;

export interface StoreActivities {
  listAutoscalers: StoreActivity<{ namespace?: string; after?: string }, Page<Autoscaler>>;
  autoscalerExists: StoreActivity<AutoscalerName, boolean>;
  getAutoscaler: StoreActivity<AutoscalerName, Autoscaler>;
  fetchAutoscaler: StoreActivity<{ uuid: string }, Autoscaler>;
  storeAutoscaler: StoreActivity<{ document: unknown; namespace?: string; dryRun?: boolean } & Attribution, Stored>;
  updateAutoscaler: StoreActivity<{ uuid: string; spec?: unknown; status?: unknown } & Attribution, Autoscaler>;
  deleteAutoscaler: StoreActivity<AutoscalerName & Attribution, Removed>;
  fetchBcsDeployment: StoreActivity<AutoscalerName, BcsDeployment>;
  fetchBcsApplication: StoreActivity<AutoscalerName, BcsApplication>;
  listBcsTaskGroups: StoreActivity<
    AutoscalerName & { of: 'deployment' | 'application'; after?: string },
    Page<BcsTaskGroup>
  >;
}

export const nameFields = { namespace: autoscalerNamespaceSchema, name: objectNameSchema };
const bcsName = { namespace: namespaceSchema, name: objectNameSchema };
const uuid = z.string().trim().max(400);
const after = z.string().optional();
const anything = z.unknown().optional();

export function createStoreActivities(dependencies: Dependencies): StoreActivities {
  const operation = <Shape extends z.ZodRawShape, Result>(
    shape: Shape,
    work: (request: z.output<z.ZodObject<Shape, z.core.$strict>>, access: ClusterAccess) => Promise<Result>,
  ): StoreActivity<unknown, Result> =>
    onCluster(dependencies, (access, { request }) => work(validate(fields(shape), request), access));

  return {
    listAutoscalers: operation(
      { namespace: nameFields.namespace.optional(), after },
      async (request, { cluster, observer }) =>
        pageOf((await listRecords(cluster, observer, request.namespace)).map(publicPart), keyOf, request.after),
    ),
    autoscalerExists: operation(
      nameFields,
      async (name, { observer }) => (await findRecord(observer, name)) !== undefined,
    ),
    getAutoscaler: operation(nameFields, async (name, { observer }) => {
      const record = await findRecord(observer, name);
      if (record === undefined) throw noSuchAutoscaler(keyOf(name));
      return publicPart(record);
    }),
    fetchAutoscaler: operation({ uuid }, async (request, { observer }) =>
      publicPart(withUuid(await findRecord(observer, parseUuid(request.uuid)), request.uuid)),
    ),
    storeAutoscaler: operation(
      {
        ...attributionFields,
        document: anything,
        namespace: nameFields.namespace.optional(),
        dryRun: z.boolean().optional(),
      },
      store,
    ),
    updateAutoscaler: operation(
      { ...attributionFields, uuid, spec: anything, status: statusChangeSchema.optional() },
      update,
    ),
    deleteAutoscaler: operation({ ...attributionFields, ...nameFields }, remove),
    fetchBcsDeployment: operation(bcsName, (name, { observer }) => getBcsObject(observer, BCS_DEPLOYMENTS, name)),
    fetchBcsApplication: operation(bcsName, (name, { observer }) => getBcsObject(observer, BCS_APPLICATIONS, name)),
    listBcsTaskGroups: operation(
      { ...bcsName, of: z.enum(['deployment', 'application']), after },
      async (request, { observer }) => pageOf(await listTaskGroups(observer, request), ({ id }) => id, request.after),
    ),
  };
}
