import { element, textElement } from './svg-elements.ts';

export const WIDTH = 1200;
/** Names start at `MARGIN`, and time runs from `LEFT` to `RIGHT`. */
export const MARGIN = 24;
export const LEFT = 250;
export const RIGHT = WIDTH - MARGIN;

export const INK = {
  text: '#1f2328',
  muted: '#59636e',
  grid: '#d1d9e0',
  faint: '#eef1f4',
  holiday: '#fff1c2',
  clock: '#cf222e',
};

/** Where an instant lies across the picture. */
export type Scale = (instant: number) => number;

export function label(x: number, y: number, text: string, style: Record<string, string | number> = {}): string {
  return textElement('text', { x, y, fill: INK.text, ...style }, text);
}

export function upright(x: number, top: number, bottom: number, style: Record<string, string>): string {
  return element('line', { x1: x, x2: x, y1: top, y2: bottom, ...style });
}

export function rule(y: number): string {
  return element('line', { x1: MARGIN, x2: RIGHT, y1: y, y2: y, stroke: INK.grid });
}
