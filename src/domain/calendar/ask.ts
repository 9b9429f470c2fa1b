import type { Size } from '../replicas.ts';

/** The `lead` that kubetide finds by itself, for each namespace. The calendar knows only the edge. */
export const AUTO = 'auto';

/** What an open window asks of each target. */
export interface WindowAsk {
  atLeast?: Size;
  atMost?: Size;
  min?: Size;
  max?: Size;
  raiseMax?: true | Size;
  awake?: true;
  /** A sleep that outlasts its window, until something starts the target. */
  untilWoken?: true;
  /** During a lead: the floor stands `step` of `of` equal steps above the baseline, on its way to `atLeast`. */
  ramp?: { step: number; of: number };
}

/** A window that is open now. */
export interface OpenWindow {
  name: string;
  /** When it closes, in epoch milliseconds. Spans that touch or overlap count as one. */
  until: number;
  ask: WindowAsk;
}
