import pLimit from 'p-limit';
import { transitions } from '../../domain/calendar/calendar.ts';
import { asksOf } from '../../domain/calendar/phases.ts';
import type { FleetInspection, TargetInfo } from '../../domain/holds/inspection.ts';
import { holdsOfWindows, project } from '../../domain/holds/projection.ts';
import { describeSizes, toSizes } from '../../domain/holds/results.ts';
import { addedPerWeek } from '../../domain/holds/savings.ts';
import { boundsOf, isAsleep } from '../../domain/holds/scalable.ts';
import { withWorker } from '../connect.ts';
import type { LoadedPolicy } from '../files/policies.ts';
import { differences, inSet, preview, setToPrune, type Difference } from '../policies.ts';
import type { Series } from '../render/chart.ts';
import { describeLoad, problemLines, remarks, targetTable } from '../render/results.ts';
import { totalOf } from '../render/status.ts';
import { periodIn, type PeriodRequest } from './period.ts';
import type { Plan } from './plan.ts';
import { policyPlan } from './policy-plan.ts';

const MOST_SERIES = 24;

const WOULD = {
  create: 'create it',
  change: 'change the running policy',
  unchanged: 'leave the running policy as it is',
  delete: 'delete it',
} as const;

/** Each policy's plan, with the objects that it selects and what applying it would do. */
export async function onlinePlans(
  files: readonly LoadedPolicy[],
  request: PeriodRequest & { set?: string; prune?: true },
): Promise<Plan[]> {
  const prune = setToPrune(request);
  const loaded = files.map((one) => ({ ...one, policy: inSet(one.policy, request.set) }));
  return withWorker(async (kubetide) => {
    const changes = await differences(
      kubetide,
      loaded.map(({ policy }) => policy),
      prune,
    );
    const plans = await pLimit(8).map(loaded, async (one, index) =>
      withTargets(one, request, await preview(kubetide, one), changes[index]?.action ?? 'create'),
    );
    return [...plans, ...changes.slice(loaded.length).map(deletion)];
  });
}

function withTargets(
  loaded: LoadedPolicy,
  request: PeriodRequest,
  inspection: FleetInspection,
  action: Difference['action'],
): Plan {
  const offline = policyPlan(loaded, request);
  const { metadata, spec } = loaded.policy;
  const { from, to } = periodIn(spec.timeZone, request);
  const changes = transitions(spec, from, to);
  const added = addedPerWeek(inspection.profiles, changes, to);
  const problems = [...inspection.problems, ...inspection.clusters.flatMap((cluster) => cluster.problems)];

  const found = inspection.clusters.flatMap((cluster) => cluster.targets);
  const targets = found.map(({ sizing, ledgerHolds: _held, ...target }) => {
    const windows = target.skipped
      ? []
      : spec.windows.map((window) => ({
          name: window.name,
          ...project(sizing, [{ id: window.name, ask: asksOf(window).full, until: 0 }]),
        }));
    const notes = [...target.notes, ...windows.flatMap((window) => window.notes)];
    return {
      ...target,
      notes,
      windows: Object.fromEntries(windows.map(({ name, values }) => [name, toSizes(values)])),
    };
  });
  const seriesOf = ({ cluster, namespace, kind, name, sizing }: TargetInfo): Series => ({
    label: `${inspection.clusters.length > 1 ? `${cluster}/` : ''}${namespace}/${name} (${kind})`,
    points: changes.map(({ at, open }) => {
      const { values } = project(sizing, holdsOfWindows(open));
      return { at, ...(isAsleep(values) ? { min: 0, max: 0 } : boundsOf(sizing.shape, values)) };
    }),
  });

  const names = spec.windows.map(({ name }) => name);
  const cells = ({ size, windows }: (typeof targets)[number]): string[] => [
    describeSizes(size),
    ...names.map((name) => (windows[name] ? describeSizes(windows[name]) : 'skipped')),
  ];
  const total = totalOf(inspection, 'targets') + totalOf(inspection, 'skipped');
  return {
    ...offline,
    summary: {
      policy: metadata.name,
      action,
      targets,
      truncated: targets.length < total,
      addedPerWeek: { podHours: added.pods, coreHours: added.cpu, gibHours: added.memory / 2 ** 30 },
      problems,
    },
    chart: () => ({
      ...offline.chart(),
      series: found
        .filter(({ skipped }) => !skipped)
        .slice(0, MOST_SERIES)
        .map(seriesOf),
    }),
    text: () => [
      ...offline.text(),
      '',
      ...(total === 0 ? ['It selects nothing now.'] : targetTable(targets, ['NOW', ...names], cells, total)),
      ...remarks(targets, ({ notes, skipped }) => [skipped && `skipped: ${skipped}`, ...notes]),
      ...problemLines(problems),
      '',
      `Each week it ${describeLoad(added, '-hours')}. Applying it would ${WOULD[action]}.`,
    ],
  };
}

function deletion({ name, action }: Difference): Plan {
  return {
    transitions: () => [],
    text: () => [`policy/${name} is in the set but not in the files. Applying would ${WOULD[action]}.`],
    summary: { policy: name, action },
    warnings: [],
  };
}
