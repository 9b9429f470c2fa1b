import { describeAsk } from '../../../domain/calendar/asked.ts';
import type { Transition } from '../../../domain/calendar/calendar.ts';
import { formatInstant, instantOf } from '../../../domain/calendar/zone.ts';
import { DAY } from '../../../domain/duration.ts';
import { printable, truncate } from '../../../domain/text.ts';
import { daysOf, describePeriod, EFFECTS, type Chart, type ChartDay, type Lane } from './chart.ts';
import { colour } from '../../support/output.ts';

const WIDTH = 80;
const CELLS = 48;
const CELL = DAY / CELLS;
const MARGIN = ' '.repeat('Mon 01-04  '.length);
const HOURS = Array.from({ length: 9 }, (_, index) => String(index * 3).padEnd(CELLS / 8)).join('');
const LETTERS = 'abcdefghijklmnopqrstuvwxyz0123456789';
const NO_WINDOW = '·';
const RAMP = '/';

const PAINT: Record<Lane['effect'], (text: string) => string> = {
  floor: colour.green,
  awake: colour.yellow,
  sleep: colour.blue,
  ceiling: colour.cyan,
  bounds: colour.magenta,
};

interface MarkedLane extends Lane {
  mark: string;
}

/** A row for each day and a cell for each half hour. A cell shows the window that prevails in it, however briefly. */
export function timeline(chart: Chart, whenNone: string = 'no window: each target has its own size'): string[] {
  const lanes = marked(chart.lanes.filter(({ spans }) => spans.length > 0));
  const shown = new Set<MarkedLane>();
  const cellFor = cellReader(lanes, shown);
  const rows = daysOf(chart).map((day) => row(day, chart.zone, cellFor));
  return [
    colour.bold(printable(chart.title)),
    describePeriod(chart),
    '',
    colour.dim(`${MARGIN}${HOURS}`.trimEnd()),
    ...rows,
    '',
    ...legend(lanes, shown, whenNone),
    ...wrapped(
      'Not open in this period: ',
      chart.lanes.filter(({ spans }) => spans.length === 0).map(({ name }) => name),
    ),
  ];
}

/** A letter of its name for each window: a capital if it raises or wakes. */
function marked(lanes: readonly Lane[]): MarkedLane[] {
  const free = new Set(LETTERS);
  return lanes.map((lane) => {
    const letter =
      Array.from(lane.name.toLowerCase().replace(/\d/g, '') + LETTERS).find((each) => free.delete(each)) ?? '#';
    return { ...lane, mark: lane.effect === 'floor' || lane.effect === 'awake' ? letter.toUpperCase() : letter };
  });
}

/** Cells must be asked for in order. Each lane that gets one is added to `shown`. */
function cellReader(lanes: readonly MarkedLane[], shown: Set<MarkedLane>): (start: number, end: number) => string {
  const cursors = lanes
    .toSorted((a, b) => EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect))
    .map((lane) => ({ lane, index: 0 }));
  return (start, end) => {
    for (const cursor of cursors) {
      const { spans, effect, mark } = cursor.lane;
      while ((spans[cursor.index]?.end ?? Infinity) <= start) cursor.index++;
      const span = spans[cursor.index];
      if (span === undefined || span.start >= end) continue;
      shown.add(cursor.lane);
      return PAINT[effect](span.level < 1 ? RAMP : mark);
    }
    return colour.dim(NO_WINDOW);
  };
}

function row(day: ChartDay, zone: string, cellFor: (start: number, end: number) => string): string {
  // Asking the zone is slow, and a day on which the clocks do not change needs it only for its ends.
  const midnight = instantOf(day.midnight, zone);
  const isPlain = instantOf(day.midnight + DAY, zone) - midnight === DAY;
  const startOf = (index: number): number =>
    isPlain ? midnight + index * CELL : instantOf(day.midnight + index * CELL, zone);
  const edge = (index: number): number => Math.min(day.end, Math.max(day.start, startOf(index)));
  const cells = Array.from({ length: CELLS }, (_, index) => {
    const [start, end] = [edge(index), edge(index + 1)];
    return start < end ? cellFor(start, end) : ' ';
  });
  const notes = [day.holiday && 'holiday', day.clockChange?.label].filter(Boolean).join(', ');
  return `${day.label}  ${cells.join('')} ${notes}`.trimEnd();
}

function legend(lanes: readonly MarkedLane[], shown: ReadonlySet<MarkedLane>, whenNone: string): string[] {
  const named = lanes.map((lane) => ({
    ...lane,
    name: truncate(printable(lane.name), 30),
    asks: shown.has(lane) ? lane.asks : `${lane.asks} (hidden by others)`,
  }));
  const width = Math.max(0, ...named.map(({ name }) => name.length));
  const hasRamp = lanes.some(({ spans }) => spans.some(({ level }) => level < 1));
  return [
    ...named.map(({ mark, effect, name, asks }) => `  ${PAINT[effect](mark)}  ${name.padEnd(width)}  ${asks}`),
    ...(hasRamp ? [`  ${PAINT.floor(RAMP)}  a ramp`] : []),
    `  ${colour.dim(NO_WINDOW)}  ${whenNone}`,
  ];
}

/** For each change, the windows that are open from then on. */
export function changeList(changes: readonly Transition[], zone: string): string[] {
  const times = changes.map(({ at }) => formatInstant(at, zone));
  const width = times.reduce((widest, { length }) => Math.max(widest, length), 0) + 3;
  const lines = changes.flatMap(({ open }, index) => {
    const windows = open.map(({ name, ask }) => `${name} (${describeAsk(ask)})`);
    return wrapped((times[index] ?? '').padEnd(width), windows.length > 0 ? windows : ['none']);
  });
  return [`${'FROM'.padEnd(width)}OPEN WINDOWS`, ...lines];
}

function wrapped(head: string, items: readonly string[]): string[] {
  const lines: string[] = [];
  for (const [index, item] of items.entries()) {
    const text = printable(item) + (index < items.length - 1 ? ',' : '');
    const line = lines.at(-1);
    if (line !== undefined && line.length + text.length < WIDTH) lines[lines.length - 1] = `${line} ${text}`;
    else lines.push((line === undefined ? head : ' '.repeat(head.length)) + text);
  }
  return lines;
}
