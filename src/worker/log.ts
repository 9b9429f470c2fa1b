import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogLevel } from '@temporalio/worker';
import { LogLines } from './log-lines.ts';

/** Sends the process's logs, Temporal's included, to standard error as one JSON object a line. Call it once, first. */
export function logAsJson(level: LogLevel): void {
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  const lines = new LogLines({ secrets: [process.env['TEMPORAL_API_KEY']], isVerbose: level === 'DEBUG' });
  Runtime.install({
    logger: new DefaultLogger(level, (entry) => {
      const line = lines.lineFor(entry, Date.now());
      if (line !== undefined) process.stderr.write(`${line}\n`);
    }),
    telemetryOptions: { logging: { filter, forward: {} } },
    shutdownSignals: [],
  });
}
