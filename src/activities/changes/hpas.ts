import { activityInfo } from '@temporalio/activity';
import type { FoundHpa, HpaDescription } from '../../domain/changes/hpa.ts';
import { deleteHpaSchema, findHpasSchema, hpaRefSchema, type DeleteHpaInput } from '../../domain/changes/input.ts';
import { locate, type Location } from '../../domain/changes/locate.ts';
import { KubetideError } from '../../domain/errors.ts';
import { fitting } from '../../domain/payload.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { namespaceSchema, objectNameSchema } from '../../domain/names.ts';
import { fields, validate } from '../../domain/validate.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { findHpas, findOneHpa, hasClusterLabel } from '../../kube/changes/hpas.ts';
import { HPAS } from '../../kube/client/resource.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

export interface HpaQuery {
  /** A context, a cluster's name, or the name that the HPA's label gives its cluster. */
  cluster?: string;
  namespace?: string;
  name: string;
}

export interface HpaActivities {
  admitHpaRef: (input: {
    input: unknown;
    deleting: boolean;
  }) => Promise<{ request: DeleteHpaInput; location: Location }>;
  admitHpaSearch: (input: unknown) => Promise<{ query: HpaQuery; limit: number; clusters: ClusterRef[] }>;
  hasClusterLabel: (input: { context: string; label: string; namespace?: string }) => Promise<boolean>;
  readHpa: (input: { cluster: ClusterRef; namespace?: string; name: string }) => Promise<FoundHpa>;
  searchHpas: (input: {
    cluster: ClusterRef;
    query: HpaQuery;
  }) => Promise<{ found: HpaDescription[]; truncated: boolean }>;
  /** Deletes the HPA with this uid. One that is gone already counts as deleted. */
  removeHpa: (
    input: Pick<DeleteHpaInput, 'namespace' | 'name' | 'dryRun' | 'by' | 'reason'> & { context: string; uid: string },
  ) => Promise<void>;
}

const queryPartsSchema = fields({ query: fields({ namespace: namespaceSchema.optional(), name: objectNameSchema }) });

export function createHpaActivities({ clusters, settings, log }: Dependencies): HpaActivities {
  return {
    admitHpaRef: activity(({ input, deleting }) => {
      const request = validate(deleting ? deleteHpaSchema : hpaRefSchema, input);
      return { request, location: locate(clusters.directory(), request) };
    }),

    admitHpaSearch: activity((input) => {
      const { query: text, limit = 0 } = validate(findHpasSchema, input);
      // From the right, since the name of a cluster may have slashes.
      const [name, namespace, ...rest] = text.split('/').toReversed();
      const { query } = validate(queryPartsSchema, { query: { namespace, name } });
      return {
        query: { ...query, cluster: rest.toReversed().join('/') || undefined },
        limit,
        clusters: clusters.directory().clusters,
      };
    }),

    hasClusterLabel: activity(({ context, label, namespace }, { signal }) =>
      hasClusterLabel(clusters.get(context), label, namespace, { signal, priority: 'urgent' }),
    ),

    readHpa: activity(({ cluster, namespace, name }, { signal }) =>
      findOneHpa(clusters.get(cluster.context), cluster, namespace, name, { signal, priority: 'urgent' }),
    ),

    searchHpas: activity(async ({ cluster, query }, { signal }) => {
      const all = await findHpas(clusters.get(cluster.context), cluster, query.namespace, query.name, {
        signal,
        priority: 'urgent',
      });
      const matching = all
        .map(({ description }) => description)
        .filter(
          (hpa) => query.cluster === undefined || [hpa.cluster, cluster.context, cluster.name].includes(query.cluster),
        );
      const found = fitting(matching, 300_000);
      return { found, truncated: found.length < matching.length };
    }),

    removeHpa: activity(async ({ context, namespace, name, uid, dryRun, by, reason }, attempt) => {
      checkNamespace(settings, namespace);
      const { api } = clusters.get(context);
      const address = { resource: HPAS, namespace, name };
      const call = { ...attempt, dryRun, priority: 'urgent' as const };
      if (await api.delete(address, uid, call)) {
        const target = `${namespace}/${HPAS.kind}/${name}`;
        if (!dryRun) log.info('An HPA was deleted', { cluster: context, target, by, reason });
        return;
      }
      if (activityInfo().attempt === 1 && (await api.find(address, call)) !== undefined) {
        throw new KubetideError(
          'Conflict',
          `the HPA ${namespace}/${name} was replaced after it was read, and is not deleted`,
        );
      }
    }),
  };
}
