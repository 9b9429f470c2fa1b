import * as z from 'zod';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { KNOWN_KINDS } from '../../domain/import/kinds.ts';
import { describeObject, sourceObjectSchema, type Omission, type SourceObject } from '../../domain/import/source.ts';
import { validate } from '../../domain/validate.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { NAMESPACES, qualifiedName, type Resource } from '../../kube/client/resource.ts';
import { readDocuments } from '../../adapters/files/documents.ts';

export interface Read {
  objects: SourceObject[];
  omissions: Omission[];
}

/** What any of the three scalers may have a say in. */
const RESOURCES = new Set([...[...KNOWN_KINDS.values()].map(({ kind }) => kind), 'sleepinfos.kube-green.com']);

/** `namespace` is that of the objects that name none. */
export async function readFiles(paths: readonly string[], namespace: string | undefined): Promise<Read> {
  const objects = new Map<string, SourceObject & { at: string }>();
  for (const document of await readDocuments(paths)) {
    if (document.kind === 'Kustomization') continue;
    const object = document.parse((value) => validate(sourceObjectSchema, value));
    object.metadata.namespace ||= namespace;
    const key = `${object.apiVersion} ${describeObject(object)}`;
    const earlier = objects.get(key)?.at;
    if (earlier !== undefined)
      throw new KubetideError('InvalidInput', `${document.locate()}: ${describeObject(object)} is also at ${earlier}`);
    objects.set(key, { ...object, at: document.locate() });
  }
  return { objects: [...objects.values()], omissions: [] };
}

/** One namespace, or all. A kind that may not be read is named, and the others are still read. */
export async function readCluster({ api, discovery }: Cluster, namespace: string | undefined): Promise<Read> {
  const omissions: Omission[] = [];
  const read = async (resource: Resource): Promise<SourceObject[]> => {
    // The items of a list leave out their kind.
    const parse = (item: unknown): SourceObject =>
      validate(sourceObjectSchema, { ...z.looseObject({}).parse(item), ...resource });
    try {
      if (resource === NAMESPACES && namespace !== undefined)
        return [parse(await api.get({ resource, name: namespace }))];
      return (await api.list({ resource, namespace }, parse)).items;
    } catch (error) {
      if (!isFailure(error, 'Forbidden')) throw error;
      omissions.push({ object: qualifiedName(resource), message: `not read: ${error.message}` });
      return [];
    }
  };
  const served = (await discovery.all()).filter((resource) => RESOURCES.has(qualifiedName(resource)));
  const objects = (await Promise.all([NAMESPACES, ...served].map(read))).flat();
  return { objects, omissions: omissions.toSorted((a, b) => a.object.localeCompare(b.object, 'en')) };
}
