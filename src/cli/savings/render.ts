import { stringify } from 'csv-stringify/sync';
import { EFFECTS } from '../../domain/savings/metrics.ts';
import { formatMoney, type Hours } from '../../domain/savings/prices.ts';
import type { SavingsReport, Totals } from '../../domain/savings/report.ts';
import { printable } from '../../domain/text.ts';
import { table } from '../support/output.ts';
import { localTime, localZone } from '../support/time.ts';

const COLUMNS = [
  { key: 'podHours', title: 'POD-HOURS', csv: 'pod_hours' },
  { key: 'coreHours', title: 'CORE-HOURS', csv: 'core_hours' },
  { key: 'gibHours', title: 'GIB-HOURS', csv: 'gib_hours' },
] as const satisfies ReadonlyArray<{ key: keyof Hours; title: string; csv: string }>;

export function savingsLines(report: SavingsReport): string[] {
  const { from, to, groupBy, groups, total, prices } = report;
  const effects = EFFECTS.filter((effect) => total[effect].podHours > 0);
  const head = [
    groupBy.toUpperCase(),
    ...effects.flatMap((effect) => COLUMNS.map(({ title }) => `${title} ${effect.toUpperCase()}`)),
    ...(prices ? ['NET SAVING'] : []),
  ];
  const rowOf = (name: string, totals: Totals): string[] => [
    name,
    ...effects.flatMap((effect) => COLUMNS.map(({ key }) => formatHours(totals[effect][key]))),
    ...(prices ? [formatMoney(totals.netSaving ?? 0, prices.currency)] : []),
  ];
  const rows = groups.map((group) => rowOf(group.name || '(none)', group));
  return [
    `From ${localTime(from)} to ${localTime(to)} ${localZone()}`,
    '',
    ...(rows.length === 0 ? ['No hold saved or added a pod.'] : table(head, [...rows, rowOf('TOTAL', total)])),
    '',
    ...caveats(report),
  ];
}

/** What a reader must know before quoting the figures. */
export function caveats({ coverage, clusters, note }: SavingsReport): string[] {
  const each = clusters.map((one) => `${one.cluster} ${percent(one.coverage)}`).join(', ');
  return [
    printable(`Prometheus has data for ${percent(coverage)} of the period${clusters.length > 1 ? `: ${each}` : ''}.`),
    note,
  ];
}

/** A row for each group, and none for the total, so that a column can be summed. */
export function savingsCsv({ from, to, groupBy, groups, coverage, prices }: SavingsReport): string {
  const head = [
    groupBy,
    ...EFFECTS.flatMap((effect) => COLUMNS.map(({ csv }) => `${effect}_${csv}`)),
    ...(prices ? ['saved_cost', 'added_cost', 'net_saving', 'currency'] : []),
    'from',
    'to',
    'data_coverage',
  ];
  const rows = groups.map((group) => [
    group.name,
    ...EFFECTS.flatMap((effect) => COLUMNS.map(({ key }) => rounded(group[effect][key]))),
    ...(prices ? [...[group.saved.cost, group.added.cost, group.netSaving].map(rounded), prices.currency] : []),
    from,
    to,
    rounded(coverage),
  ]);
  return stringify([head, ...rows], { escape_formulas: true });
}

function rounded(value = 0): number {
  return Number(value.toFixed(6));
}

function formatHours(hours: number): string {
  return hours.toLocaleString('en', hours < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/** Rounded down, so that 100% means all of it. */
function percent(part: number): string {
  return part > 0 && part < 0.001 ? 'less than 0.1%' : `${Math.floor(part * 1000) / 10}%`;
}
