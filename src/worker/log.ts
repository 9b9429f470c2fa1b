import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogEntry, type LogLevel } from '@temporalio/worker';

/** Sends the process's logs, Temporal's included, to standard error as one JSON object a line. Call it once, first. */
export function logAsJson(level: LogLevel): void {
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  Runtime.install({
    logger: new DefaultLogger(level, write),
    telemetryOptions: { logging: { filter, forward: {} } },
    shutdownSignals: [],
  });
}

function write({ level, message, meta }: LogEntry): void {
  const entry = { time: new Date().toISOString(), level: level.toLowerCase(), message, ...meta, taskToken: undefined };
  process.stderr.write(`${JSON.stringify(entry, plain)}\n`);
}

function plain(_key: string, value: unknown): unknown {
  if (value instanceof Error) return value.message;
  return typeof value === 'bigint' ? String(value) : value;
}
