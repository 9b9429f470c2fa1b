// From what someone asks of the `kubetide` command to a Resize or a Wake, and to the edits of one.
import { parseInstant } from '../calendar/zone.ts';
import type { ChangeRequest, ChangeTarget } from '../changes/input.ts';
import { formatDuration, parseDuration, SECOND } from '../duration.ts';
import { KubetideError } from '../errors.ts';
import { HPA_KIND } from '../holds/scalable.ts';
import { toIso } from '../instant.ts';
import { describeResource } from './names.ts';
import type { ChangeResource } from './resource.ts';
import type { ChangeSpec } from './specs.ts';
import type { AcceptedChange } from './status-schema.ts';

/** A Resize or a Wake that is about to be created. */
export interface NewChange {
  kind: ChangeResource['kind'];
  namespace: string;
  name: string;
  spec: Omit<ChangeSpec, 'requestedBy' | 'approvedBy'>;
}

/** Part of a spec, as a merge patch. */
export type SpecEdit = Partial<Record<'for' | 'until' | 'keep' | 'reason' | 'targets', unknown>>;

const LONGEST_PREFIX = 54;

/** A valid name that begins like `subject`. `suffix` makes it unique, and has at most 8 characters. */
export function changeName(subject: string, suffix: string): string {
  const prefix = subject.toLowerCase().replace(/[^a-z\d]+/g, '-');
  return `${prefix.slice(0, LONGEST_PREFIX).replace(/^-|-$/g, '') || 'all'}-${suffix}`;
}

/** The resource that asks for the same as the request. Throws if no resource can. */
export function resourceFor(request: ChangeRequest, suffix: string): NewChange {
  const { namespace, name, reason, until } = request.input;
  if (namespace === '') throw onlyThroughTemporal('-A', 'a Resize or a Wake is for one namespace');
  if ('allow' in request.input && request.input.allow !== undefined)
    throw onlyThroughTemporal('--allow', 'a Resize opts in to nothing');
  const period = { for: request.input.for, until, reason };
  const common = { namespace, name: changeName(name ?? namespace, suffix) };
  if (request.type === 'wake') {
    const { kind, selector } = request.input;
    const targets = (kind ?? selector) === undefined ? undefined : targetsOf(request.input);
    return { ...common, kind: 'Wake', spec: { targets, ...period } };
  }
  const permanent = (period.for ?? until) === undefined || undefined;
  if (request.type === 'scaleTarget') {
    const replicas = numberOnly(request.input.replicas);
    return { ...common, kind: 'Resize', spec: { targets: targetsOf(request.input), replicas, permanent, ...period } };
  }
  const [min, asked] = [request.input.min, request.input.max].map(numberOnly);
  const max = asked === undefined ? undefined : Math.max(asked, min ?? 0);
  const targets = targetsOf({ ...request.input, kind: HPA_KIND });
  return { ...common, kind: 'Resize', spec: { targets, min, max, permanent, ...period } };
}

function numberOnly(size: number | string | undefined): number | undefined {
  if (typeof size === 'string') throw onlyThroughTemporal(size, 'a Resize has one number for all its targets');
  return size;
}

function targetsOf({ kind, name, selector, targets }: ChangeTarget & { targets?: ChangeTarget[] }): ChangeTarget[] {
  return targets ?? [{ kind, name, selector }];
}

function onlyThroughTemporal(flag: string, why: string): KubetideError {
  return new KubetideError('InvalidInput', `${flag} needs --via temporal, since ${why}`);
}

/** The request that the resource is holding. Throws if it has not begun, is permanent, or has finished. */
export function heldBy(resource: ChangeResource): AcceptedChange & { until: string } {
  const { accepted, finished } = resource.status;
  const name = describeResource(resource);
  if (finished !== undefined) throw new KubetideError('Conflict', `the ${name} has finished: ${finished.how}`);
  if (accepted === undefined) throw new KubetideError('Conflict', `the ${name} has not begun yet`);
  if (accepted.until === undefined) throw new KubetideError('Conflict', `the ${name} is permanent, so it has no hold`);
  return { ...accepted, until: accepted.until };
}

/** `for` is added to the present end. */
export function extendedEnd(resource: ChangeResource, period: { for?: string; until?: string }, now: number): number {
  const present = Date.parse(heldBy(resource).until);
  if (period.until === undefined) return present + parseDuration(period.for ?? '0');
  const end = parseInstant(period.until, 'UTC');
  if (end <= now) throw new KubetideError('InvalidInput', `until: ${JSON.stringify(period.until)} has passed`);
  return end;
}

/** The edit that moves the end. It keeps to the field that the spec has, so that Git's version can still be applied. */
export function endingAt(resource: ChangeResource, end: number): SpecEdit {
  if (resource.spec['for'] === undefined) return { until: toIso(end) };
  const length = Math.ceil((end - Date.parse(heldBy(resource).since)) / SECOND) * SECOND;
  const short = formatDuration(length);
  return { for: parseDuration(short) === length ? short : `${length / SECOND}s` };
}
