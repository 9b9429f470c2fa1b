import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../domain/errors.ts';
import { readLedger } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import type { NamespaceInfo } from '../../domain/holds/select.ts';
import { formatSelector, matchesSelector, parseSelector } from '../../domain/selector.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { ApiError } from '../client/errors.ts';
import type { Interest, Observer } from '../client/observer.ts';
import { NAMESPACES, type Address } from '../client/resource.ts';
import { readScale } from '../client/scale.ts';
import { isNumerous } from './kinds.ts';
import { NAMESPACE_VIEW, toStored, type Kind, type Stored } from './stored.ts';

export interface Filter {
  namespace?: string;
  name?: string;
  selector?: string;
  heldOnly?: boolean;
}

/** Where a pass reads objects. `list` may return more than the filter asks for. */
export interface Source {
  list: (kind: Kind, filter: Filter) => Promise<Stored[]>;
  namespaces: () => Promise<NamespaceInfo[]>;
}

/** Asks the API server: for one-off work, which cannot count on a later pass to put a stale read right. */
export function liveSource(cluster: Cluster, call: Call): Source {
  const list = async (kind: Kind, { namespace, name, selector, heldOnly }: Filter): Promise<Stored[]> => {
    const parse = (object: unknown): Stored => toStored(kind, object);
    if (namespace !== undefined && name !== undefined) {
      const object = await cluster.api.find({ resource: kind, namespace, name }, call);
      return object === undefined ? [] : [parse(object)];
    }
    const labelSelector = heldOnly ? HELD_LABEL : selector && formatSelector(parseSelector(selector));
    const options = { ...call, labelSelector, fieldSelector: name && `metadata.name=${name}` };
    const lists = cluster
      .scopes(namespace)
      .map((scope) => cluster.api.list({ resource: kind, namespace: scope }, parse, options));
    return (await Promise.all(lists)).flatMap(({ items }) => items);
  };
  return {
    list: async (kind, filter) => withSizes(cluster, await list(kind, filter), call),
    namespaces: async () => (await cluster.api.list({ resource: NAMESPACES }, NAMESPACE_VIEW.project, call)).items,
  };
}

interface Reader {
  /** Beside what a selector matches, it is given whatever has a ledger that names this workflow. */
  workflow?: string;
  /**
   * Given by a reader that waits for changes, which then wakes only for objects that its filters ask for.
   * Says whether a change to nothing but the counts of pods should wake it now. In a live cluster, most are such.
   */
  followsPods?: () => boolean;
}

/** Reads the shared watch caches. */
export function cachedSource(cluster: Cluster, observer: Observer, { workflow, followsPods }: Reader = {}): Source {
  const list = async (kind: Kind, filter: Filter): Promise<Stored[]> => {
    const { namespace, name, heldOnly } = filter;
    const view = heldOnly && (isNumerous(kind) || kind.refusal !== undefined) ? kind.heldView : kind.view;
    const isWanted = testOf(filter, workflow);
    // An observer keeps interests until its reader has waited, so one that never waits must name none.
    const interest = followsPods && interestIn(isWanted, followsPods);
    if (namespace === undefined || name === undefined)
      return (await observer.list(view, namespace, interest)).filter(isWanted);
    const object = await observer.get(view, namespace, name, interest);
    return object === undefined ? [] : [object];
  };
  return {
    list: async (kind, filter) => withSizes(cluster, await list(kind, filter), {}),
    namespaces: () => observer.listClusterScoped(NAMESPACE_VIEW),
  };
}

function interestIn(isWanted: (object: Stored) => boolean, followsPods: () => boolean): Interest<Stored> {
  return ({ before, after }) =>
    [after, before].some((object) => object !== undefined && isWanted(object)) &&
    (followsPods() || !isDeepStrictEqual({ ...before, pods: undefined }, { ...after, pods: undefined }));
}

function testOf({ namespace, name, selector, heldOnly }: Filter, workflow?: string): (object: Stored) => boolean {
  if (namespace !== undefined && name !== undefined) return (object) => object.name === name;
  if (heldOnly) return ({ labels }) => HELD_LABEL in labels;
  if (selector === undefined) return () => true;
  const parsed = parseSelector(selector);
  return (object) => matchesSelector(parsed, object.labels) || (workflow !== undefined && names(object, workflow));
}

function names(object: Stored, workflow: string): boolean {
  const { holds = [], writer } = readLedger(object).ledger ?? {};
  return writer?.workflow === workflow || holds.some(({ owner }) => owner?.workflow === workflow);
}

export function addressOf({ layout, namespace, name }: Stored): Address {
  return { resource: layout.kind, namespace, name };
}

const sized = new WeakMap<Stored, Stored>();

/** Fills in the sizes that only `/scale` knows, once for each version of an object. */
export function withSizes(cluster: Cluster, objects: Stored[], call: Call): Stored[] | Promise<Stored[]> {
  if (objects.every(({ layout }) => layout.resourceVersion === undefined)) return objects;
  const read = async (object: Stored): Promise<Stored> => {
    if (object.layout.resourceVersion === undefined) return object;
    try {
      const { replicas } = await readScale(cluster.api, addressOf(object), call);
      const complete = { ...object, values: { replicas } };
      sized.set(object, complete);
      return complete;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return { ...object, defect: `its /scale cannot be read: ${messageOf(error)}` };
    }
  };
  return Promise.all(objects.map(async (object) => sized.get(object) ?? read(object)));
}
