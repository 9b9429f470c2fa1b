// What the annotations of a PodTemplate ask for.
import { hashOf } from './ids.ts';
import { ANNOTATIONS } from './names.ts';
import type { PodTemplate } from './objects.ts';

type Contents = Pick<PodTemplate, 'labels' | 'annotations' | 'spec'>;

/** `own` are the annotations of the PodTemplate itself, not those that it gives its pods. */
export function templateOptions(
  own: Readonly<Record<string, string>>,
  { labels, annotations, spec }: Contents,
): Pick<PodTemplate, 'revision' | 'keptVolumes' | 'runsOnce' | 'fault'> {
  const keptVolumes = (own[ANNOTATIONS.keepVolumes] ?? '')
    .split(/[\s,]+/)
    .filter(Boolean)
    .toSorted();
  const runOnce = own[ANNOTATIONS.runOnce]?.trim().toLowerCase() ?? 'false';
  const revision = hashOf(JSON.stringify({ labels, annotations, spec, keptVolumes }, withSortedKeys)).slice(0, 10);
  return { revision, keptVolumes, runsOnce: runOnce === 'true', fault: faultOf(spec, keptVolumes, runOnce) };
}

function faultOf(spec: Contents['spec'], keptVolumes: readonly string[], runOnce: string): string | undefined {
  const unknown = keptVolumes.find((kept) => !spec.volumes?.some(({ name, ephemeral }) => name === kept && ephemeral));
  if (unknown !== undefined) {
    return `${ANNOTATIONS.keepVolumes} names ${JSON.stringify(unknown.slice(0, 63))}, which is not one of its ephemeral volumes`;
  }
  if (runOnce !== 'true' && runOnce !== 'false') return `${ANNOTATIONS.runOnce} must be "true" or "false"`;
  if (runOnce === 'true' && (spec.restartPolicy ?? 'Always') === 'Always') {
    return `${ANNOTATIONS.runOnce} needs the restartPolicy Never or OnFailure, or its pods never end`;
  }
  return undefined;
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
