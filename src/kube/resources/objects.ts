// Reads and writes kubetide's own resources.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { API_VERSION, PLURALS, type ResourceKind, type ResourceRef } from '../../domain/resources/names.ts';
import { parseResource, type OwnResource } from '../../domain/resources/resource.ts';
import type { Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { CRDS, qualifiedName, type Address } from '../client/resource.ts';

const viewOf = (kind: ResourceKind): View<OwnResource> => ({
  resource: { apiVersion: API_VERSION, kind, plural: PLURALS[kind] },
  project: parseResource,
});

const VIEWS: Readonly<Record<ResourceKind, View<OwnResource>>> = {
  ScalingPolicy: viewOf('ScalingPolicy'),
  NamespacedScalingPolicy: viewOf('NamespacedScalingPolicy'),
  Resize: viewOf('Resize'),
  Wake: viewOf('Wake'),
};

const named = z.object({ metadata: z.object({ name: z.string() }) });
const DEFINITIONS: View<string> = {
  resource: CRDS,
  metadataOnly: true,
  project: (object) => named.parse(object).metadata.name,
};

export function addressOf({ kind, namespace, name }: ResourceRef): Address & { name: string } {
  return { resource: VIEWS[kind].resource, namespace, name };
}

/** No namespace: all of them. */
export function collectionOf(kind: ResourceKind, namespace: string | undefined): Address {
  return { resource: VIEWS[kind].resource, namespace: kind === 'ScalingPolicy' ? undefined : namespace };
}

/** Every resource of a kind, or undefined if the cluster lacks its definition. Throws if either is not known. */
export async function listResources(observer: Observer, kind: ResourceKind): Promise<OwnResource[] | undefined> {
  const view = VIEWS[kind];
  if ((await observer.get(DEFINITIONS, undefined, qualifiedName(view.resource))) === undefined) return undefined;
  return observer.listClusterScoped(view);
}

/** The resource as the API server has it now, if it does. */
export async function readResource({ api }: Cluster, ref: ResourceRef, call: Call): Promise<OwnResource | undefined> {
  const object = await api.find(addressOf(ref), call);
  return object === undefined ? undefined : parseResource(object);
}

/** Writes the status if it differs. It is a `Conflict` if the resource has changed since it was read. */
export async function writeStatus<Resource extends OwnResource>(
  cluster: Cluster,
  resource: Resource,
  status: Resource['status'],
  call: Call,
): Promise<Resource> {
  if (isDeepStrictEqual(asJson(status), asJson(resource.status))) return resource;
  const reply = await cluster.api.patch(
    { ...addressOf(resource), subresource: 'status' },
    [
      { op: 'replace', path: '/metadata/resourceVersion', value: resource.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ],
    call,
  );
  const written = parseResource(reply);
  const { namespace = '', name, resourceVersion } = written;
  cluster.caches.remember(VIEWS[resource.kind], { namespace, name }, resourceVersion, written);
  return { ...resource, resourceVersion, status };
}

function asJson(value: object): unknown {
  return JSON.parse(JSON.stringify(value));
}
