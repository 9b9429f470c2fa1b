type LogMethod = (message: string, fields?: Record<string, unknown>) => void;

/** What adapters need of a logger. Temporal's has this shape. */
export interface Log {
  info: LogMethod;
  warn: LogMethod;
}

export const SILENT: Log = { info: () => undefined, warn: () => undefined };
