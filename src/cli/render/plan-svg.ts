import { formatDate } from '../../domain/calendar/wall-time.ts';
import { formatInstant, instantOf } from '../../domain/calendar/zone.ts';
import { HOUR } from '../../domain/duration.ts';
import { truncate } from '../../domain/text.ts';
import { daysOf, describePeriod, type Chart, type ChartDay, type Lane, type Series } from './chart.ts';
import { element, rounded, textElement } from './svg.ts';

const WIDTH = 1200;
const [MARGIN, LEFT, RIGHT] = [24, 250, WIDTH - 24];
const [HEAD_HEIGHT, LANE_HEIGHT, SERIES_HEIGHT, FOOT_HEIGHT] = [96, 38, 96, 44];
const DAY_LABEL_WIDTH = 78;
const LABEL_LENGTH = 28;

const INK = {
  text: '#1f2328',
  muted: '#59636e',
  grid: '#d1d9e0',
  faint: '#eef1f4',
  holiday: '#fff1c2',
  clock: '#cf222e',
};
const FILL: Record<Lane['effect'], string> = {
  floor: '#1a7f37',
  awake: '#bc6c00',
  sleep: '#32467a',
  ceiling: '#4f94d4',
  bounds: '#8250df',
};

/** Where an instant lies across the picture. */
type Scale = (instant: number) => number;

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

function laneRow({ name, asks, effect, spans }: Lane, zone: string, x: Scale, top: number): string[] {
  const bars = spans.map(({ start, end, level }) => {
    const height = (LANE_HEIGHT - 14) * level;
    return element(
      'rect',
      {
        x: x(start),
        y: top + LANE_HEIGHT - 7 - height,
        width: Math.max(0.75, x(end) - x(start)),
        height,
        fill: FILL[effect],
      },
      textElement('title', {}, `${name}: ${formatInstant(start, zone)} to ${formatInstant(end, zone)}`),
    );
  });
  return [
    rule(top),
    label(MARGIN, top + 16, truncate(name, LABEL_LENGTH), { 'font-weight': 600 }),
    label(MARGIN, top + 31, truncate(asks, LABEL_LENGTH + 8), { fill: INK.muted, 'font-size': 11 }),
    bars.join('') || label(LEFT + 8, top + 23, 'not open in this period', { fill: INK.muted, 'font-size': 11 }),
  ];
}

/** A solid area up to the least size, and a lighter one up to the most that an autoscaler may choose. */
function seriesRow({ label: name, points }: Series, x: Scale, top: number): string[] {
  const most = points.reduce((highest, { max }) => Math.max(highest, max), 1);
  const y = (size: number): number => rounded(top + SERIES_HEIGHT - 8 - ((SERIES_HEIGHT - 26) * size) / most);
  const left = rounded(x(points[0]?.at ?? Infinity));
  const outline = (bound: 'min' | 'max'): string =>
    `M${left} ${y(points[0]?.[bound] ?? 0)}${points.map((point) => `H${rounded(x(point.at))}V${y(point[bound])}`).join('')}H${RIGHT}`;
  const area = (bound: 'min' | 'max', opacity: number): string =>
    element('path', { d: `${outline(bound)}V${y(0)}H${left}Z`, fill: '#0969da', 'fill-opacity': opacity });
  const sizes = points.flatMap(({ at, min, max }, index) => {
    const text = min === max ? String(min) : `${min}–${max}`;
    const repeats = points[index - 1]?.min === min && points[index - 1]?.max === max;
    const next = points.slice(index + 1, index + 20).find((point) => point.min !== min || point.max !== max);
    const fits = x(next?.at ?? Infinity) - x(at) >= text.length * 6;
    return fits && !repeats ? label(x(at) + 2, y(max) - 4, text, { 'font-size': 10 }) : [];
  });
  const nameLines = truncate(name, 4 * LABEL_LENGTH).match(
    new RegExp(`.{1,${LABEL_LENGTH - 4}}(?:[/ ]|$)|.{1,${LABEL_LENGTH - 4}}`, 'gsu'),
  );
  return [
    rule(top),
    ...(nameLines ?? [])
      .slice(0, 5)
      .map((line, index) => label(MARGIN, top + 20 + index * 15, line, { 'font-weight': 600 })),
    ...[0, most].map((size) =>
      label(LEFT - 6, y(size) + 4, String(size), { fill: INK.muted, 'font-size': 10, 'text-anchor': 'end' }),
    ),
    area('max', 0.12),
    area('min', 0.3),
    element('path', { d: outline('min'), fill: 'none', stroke: '#0969da', 'stroke-width': 1.5 }),
    sizes.join(''),
  ];
}

function label(x: number, y: number, text: string, style: Record<string, string | number> = {}): string {
  return textElement('text', { x, y, fill: INK.text, ...style }, text);
}

function upright(x: number, top: number, bottom: number, style: Record<string, string>): string {
  return element('line', { x1: x, x2: x, y1: top, y2: bottom, ...style });
}

function rule(y: number): string {
  return element('line', { x1: MARGIN, x2: RIGHT, y1: y, y2: y, stroke: INK.grid });
}
