import type { Log } from '../../domain/log.ts';

function logAt(level: string): Log['info'] {
  return (message, fields) => console.error(JSON.stringify({ time: new Date(), level, message, ...fields }));
}

/** For servers that run without Temporal's runtime: one JSON object a line, on standard error. */
export const JSON_LOG: Log = { info: logAt('info'), warn: logAt('warn') };
