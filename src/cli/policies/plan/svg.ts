import { formatDate } from '../../../domain/calendar/wall-time.ts';
import { instantOf } from '../../../domain/calendar/zone.ts';
import { HOUR } from '../../../domain/duration.ts';
import { daysOf, describePeriod, type Chart, type ChartDay } from './chart.ts';
import { INK, label, LEFT, MARGIN, RIGHT, rule, upright, WIDTH, type Scale } from './svg-layout.ts';
import { LANE_HEIGHT, laneRow, SERIES_HEIGHT, seriesRow } from './svg-rows.ts';
import { element, textElement } from './svg-elements.ts';

const HEAD_HEIGHT = 96;
const FOOT_HEIGHT = 44;
const DAY_LABEL_WIDTH = 78;

/** One self-contained picture, with a panel for each chart. */
export function planSvg(charts: readonly Chart[]): string {
  let height = 0;
  const panels = charts.map((chart) => {
    const drawn = element('g', { transform: `translate(0 ${height})` }, panel(chart));
    height += bottomOf(chart) + FOOT_HEIGHT;
    return drawn;
  });
  return element(
    'svg',
    {
      xmlns: 'http://www.w3.org/2000/svg',
      width: WIDTH,
      height,
      viewBox: `0 0 ${WIDTH} ${height}`,
      role: 'img',
      'font-family': 'system-ui, sans-serif',
      'font-size': 12,
    },
    textElement('title', {}, `Plan of ${charts.map(({ title }) => title).join(', ')}`),
    element('rect', { width: WIDTH, height, fill: '#fff' }),
    panels.join('\n'),
  );
}

function bottomOf({ lanes, series }: Chart): number {
  return HEAD_HEIGHT + lanes.length * LANE_HEIGHT + series.length * SERIES_HEIGHT;
}

function panel(chart: Chart): string {
  const { from, to, lanes, series } = chart;
  const x: Scale = (at) => LEFT + (RIGHT - LEFT) * Math.min(1, Math.max(0, (at - from) / (to - from)));
  const days = daysOf(chart);
  const bottom = bottomOf(chart);
  const seriesTop = HEAD_HEIGHT + lanes.length * LANE_HEIGHT;
  return [
    label(MARGIN, 34, chart.title, { 'font-size': 18, 'font-weight': 600 }),
    label(MARGIN, 54, describePeriod(chart), { fill: INK.muted }),
    ...holidays(days, x, bottom),
    ...hourGrid(days, chart.zone, x, bottom),
    ...dayGrid(days, x, bottom),
    ...lanes.flatMap((lane, index) => laneRow(lane, chart.zone, x, HEAD_HEIGHT + index * LANE_HEIGHT)),
    ...series.flatMap((each, index) => seriesRow(each, x, seriesTop + index * SERIES_HEIGHT)),
    rule(bottom),
    ...clockChanges(days, x, bottom),
  ].join('\n');
}

function holidays(days: readonly ChartDay[], x: Scale, bottom: number): string[] {
  const bands = days
    .filter(({ holiday }) => holiday)
    .map(({ start, end }) => ({ x: x(start), y: HEAD_HEIGHT, width: x(end) - x(start), height: bottom - HEAD_HEIGHT }));
  if (bands.length === 0) return [];
  return [
    ...bands.map((band) => element('rect', { ...band, fill: INK.holiday })),
    element('rect', { x: RIGHT - 66, y: 43, width: 14, height: 14, fill: INK.holiday, stroke: INK.grid }),
    label(RIGHT - 46, 54, 'holiday', { fill: INK.muted }),
  ];
}

/** As many dates as there is room for. */
function dayGrid(days: readonly ChartDay[], x: Scale, bottom: number): string[] {
  const needed = Math.ceil((days.length * DAY_LABEL_WIDTH) / (RIGHT - LEFT));
  const every = needed > 3 ? Math.ceil(needed / 7) * 7 : needed;
  return days.flatMap((day, index) => {
    if (index % every !== 0) return [];
    const room = x(days[index + every]?.start ?? Infinity) - x(day.start);
    const text = days.length > 180 ? formatDate(day.midnight) : day.label;
    return [
      upright(x(day.start), HEAD_HEIGHT - 32, bottom, { stroke: INK.grid }),
      room > DAY_LABEL_WIDTH - 12 ? label(x(day.start) + 4, HEAD_HEIGHT - 20, text) : '',
    ];
  });
}

function hourGrid(days: readonly ChartDay[], zone: string, x: Scale, bottom: number): string[] {
  const every = [1, 3, 6, 12].find((hours) => x((days[0]?.start ?? 0) + hours * HOUR) - LEFT >= 24);
  if (every === undefined) return [];
  const hours = Array.from({ length: 24 / every - 1 }, (_, index) => (index + 1) * every);
  return days.flatMap(({ midnight, start, end }) =>
    hours.flatMap((hour) => {
      const at = instantOf(midnight + hour * HOUR, zone);
      if (at <= start || at >= end || at === instantOf(midnight + (hour + 1) * HOUR, zone)) return [];
      return [
        upright(x(at), HEAD_HEIGHT, bottom, { stroke: INK.faint }),
        label(x(at), HEAD_HEIGHT - 5, String(hour), { fill: INK.muted, 'font-size': 10, 'text-anchor': 'middle' }),
      ];
    }),
  );
}

function clockChanges(days: readonly ChartDay[], x: Scale, bottom: number): string[] {
  return days
    .flatMap(({ clockChange }) => clockChange ?? [])
    .flatMap(({ at, label: text }) => [
      upright(x(at), HEAD_HEIGHT, bottom + 6, { stroke: INK.clock, 'stroke-dasharray': '4 3' }),
      label(Math.min(x(at), RIGHT - 16), bottom + 19, text, {
        fill: INK.clock,
        'font-size': 11,
        'text-anchor': 'middle',
      }),
    ]);
}
