import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogLevel } from '@temporalio/worker';
import { LogLines } from './log-lines.ts';

/**
 * Sends the process's logs, Temporal's included, to standard error as one JSON object a line. Call it once, first.
 * Temporal's runtime keeps the process alive until the returned function is called.
 */
export function logAsJson(level: LogLevel): () => Promise<void> {
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  const lines = new LogLines({ secrets: [process.env['TEMPORAL_API_KEY']], isVerbose: level === 'DEBUG' });
  const runtime = Runtime.install({
    logger: new DefaultLogger(level, (entry) => {
      const line = lines.lineFor(entry, Date.now());
      if (line !== undefined) process.stderr.write(`${line}\n`);
    }),
    telemetryOptions: { logging: { filter, forward: {} } },
    shutdownSignals: [],
  });
  return () => runtime.shutdown();
}
