import { formatInstant } from '../../../domain/calendar/zone.ts';
import { truncate } from '../../../domain/text.ts';
import type { Lane, Series } from './chart.ts';
import { INK, label, LEFT, MARGIN, RIGHT, rule, type Scale } from './svg-layout.ts';
import { element, rounded, textElement } from './svg-elements.ts';

export const LANE_HEIGHT = 38;
export const SERIES_HEIGHT = 96;
const LABEL_LENGTH = 28;

const FILL: Record<Lane['effect'], string> = {
  floor: '#1a7f37',
  awake: '#bc6c00',
  sleep: '#32467a',
  ceiling: '#4f94d4',
  bounds: '#8250df',
};

export function laneRow({ name, asks, effect, spans }: Lane, zone: string, x: Scale, top: number): string[] {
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
export function seriesRow({ label: name, points }: Series, x: Scale, top: number): string[] {
  const most = points.reduce((highest, { max }) => Math.max(highest, max), 1);
  const y = (size: number): number => rounded(top + SERIES_HEIGHT - 8 - ((SERIES_HEIGHT - 26) * size) / most);
  const left = rounded(x(points[0]?.at ?? Infinity));
  const outline = (bound: 'min' | 'max'): string =>
    `M${left} ${y(points[0]?.[bound] ?? 0)}${points.map((point) => `H${rounded(x(point.at))}V${y(point[bound])}`).join('')}H${RIGHT}`;
  const area = (bound: 'min' | 'max', opacity: number): string =>
    element('path', { d: `${outline(bound)}V${y(0)}H${left}Z`, fill: '#0969da', 'fill-opacity': opacity });
  const sizes = points.flatMap(({ at, min, max }, index) => {
    const repeats = points[index - 1]?.min === min && points[index - 1]?.max === max;
    const next = points.slice(index + 1, index + 20).find((point) => point.min !== min || point.max !== max);
    const fits = x(next?.at ?? Infinity) - x(at) >= String(min).length * 6;
    return fits && !repeats ? label(x(at) + 2, y(min) - 4, String(min), { 'font-size': 10 }) : [];
  });
  const nameLines = truncate(name, 4 * LABEL_LENGTH).match(
    new RegExp(`.{1,${LABEL_LENGTH - 4}}(?:[-/ ]|$)|.{1,${LABEL_LENGTH - 4}}`, 'gsu'),
  );
  return [
    rule(top),
    ...(nameLines ?? [])
      .slice(0, 4)
      .map((line, index) => label(MARGIN, top + 20 + index * 15, line, { 'font-weight': 600 })),
    ...[0, most].map((size) =>
      label(LEFT - 6, y(size) + 4, String(size), { fill: INK.muted, 'font-size': 10, 'text-anchor': 'end' }),
    ),
    points.some(({ min, max }) => min !== max)
      ? label(MARGIN, y(0), 'pale: up to its autoscaler', { fill: INK.muted, 'font-size': 11 })
      : '',
    area('max', 0.12),
    area('min', 0.3),
    element('path', { d: outline('min'), fill: 'none', stroke: '#0969da', 'stroke-width': 1.5 }),
    sizes.join(''),
  ];
}
