import { setCurrentDetails } from '@temporalio/workflow';
import { foundDetails } from '../../domain/changes/details.ts';
import type { DeletedHpa, FoundHpa, HpaDescription, HpaSearch } from '../../domain/changes/hpa.ts';
import type { DeleteHpaInput, FindHpasInput, HpaRef } from '../../domain/changes/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import { byline } from '../../domain/markdown.ts';
import { fitting } from '../../domain/payload.ts';
import { toIso } from '../../domain/instant.ts';
import { markdownText } from '../../domain/text.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { locally, promptly } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { clustersAt } from './locate.ts';

const SEARCH_BYTES = 400_000;

export const describeHpa = workflow(async (input: HpaRef): Promise<HpaDescription> => {
  const { cluster, request } = await admit(input, false);
  const { description } = await read(cluster, request);
  setCurrentDetails(foundDetails([description]));
  return description;
});

/** Deletes the HPA that it has read and no other, and returns its manifest. */
export const deleteHpa = workflow(async (input: DeleteHpaInput): Promise<DeletedHpa> => {
  const { cluster, request } = await admit(input, true);
  const { description, uid, manifest } = await read(cluster, request);
  const { context, namespace, name } = description;
  const { by, reason, dryRun } = request;
  await promptly(cluster, `Delete ${namespace}/${name} in ${context}`).removeHpa({
    context,
    namespace,
    name,
    uid,
    dryRun,
    by,
    reason,
  });
  const what = `${markdownText(`${namespace}/${name}`)} in ${markdownText(context)}`;
  setCurrentDetails(
    `**${dryRun ? 'Would delete' : 'Deleted'}** the HPA ${what} ${byline({ by, reason, at: toIso(Date.now()) })}. The workflow's result has its manifest, to apply again.`,
  );
  return { cluster: description.cluster, context, namespace, name, manifest };
});

/** Asks every cluster at once. Reaching the limit ends the search without the slow ones. */
export const findHpas = workflow(async (input: FindHpasInput): Promise<HpaSearch> => {
  const { query, limit, clusters } = await locally('Check the query').admitHpaSearch(input);
  const search: HpaSearch = { results: [], partialFailures: [], truncated: false };
  const isFull = (): boolean => limit > 0 && search.results.length >= limit;
  const searchIn = async (cluster: ClusterRef): Promise<void> => {
    try {
      const ask = promptly(cluster, `Search ${cluster.context}`, {
        scheduleToCloseTimeout: '10s',
        cancellationType: 'TRY_CANCEL',
      });
      const { found = [], truncated = false } = (await unless(isFull, () => ask.searchHpas({ cluster, query }))) ?? {};
      search.results.push(...found);
      search.truncated ||= truncated;
    } catch (error) {
      search.partialFailures.push({ cluster: cluster.context, ...failureOf(error) });
    }
  };
  await Promise.all(clusters.map(searchIn));

  const [failure] = search.partialFailures;
  if (search.results.length === 0) {
    const failures = search.partialFailures.slice(0, 10).map(({ cluster, message }) => `; ${cluster}: ${message}`);
    throw new KubetideError(failure?.type ?? 'NotFound', `no HPA named ${query.name} was found${failures.join('')}`);
  }
  const results = fitting(search.results.slice(0, limit || undefined), SEARCH_BYTES);
  setCurrentDetails(foundDetails(results));
  return {
    results,
    partialFailures: isFull() ? [] : search.partialFailures,
    truncated: search.truncated || results.length < search.results.length,
  };
});

async function admit(input: unknown, deleting: boolean): Promise<{ cluster: ClusterRef; request: DeleteHpaInput }> {
  const { request, location } = await locally('Check the request').admitHpaRef({ input, deleting });
  const [cluster, ...others] = await clustersAt(location, request.namespace || undefined);
  if (cluster !== undefined && others.length === 0) return { cluster, request };
  throw new KubetideError(
    'Ambiguous',
    `this works on one cluster, and ${others.length + 1} match: findHpas searches several`,
  );
}

function read(cluster: ClusterRef, { namespace, name }: DeleteHpaInput): Promise<FoundHpa> {
  return promptly(cluster, `Read ${name} in ${cluster.context}`).readHpa({
    cluster,
    namespace: namespace || undefined,
    name,
  });
}
