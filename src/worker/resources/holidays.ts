import { LRUCache } from 'lru-cache';
import { parseHolidays } from '../../adapters/icalendar/holidays.ts';
import { decodeText } from '../../adapters/text/decode.ts';
import { formatDate, parseDate } from '../../domain/calendar/wall-time.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { HolidaySource } from '../../domain/resources/policy.ts';
import { describeProblem } from '../../domain/validate.ts';
import { configMapVersion, readConfigMap } from '../../kube/resources/config-maps.ts';
import type { Round } from './round.ts';

/** The worker does nothing else while it expands a calendar. */
const TIME_LIMIT = SECOND;

/** Each version of a ConfigMap is read once, however many policies name it: its dates, or what is wrong with it. */
const readings = new LRUCache<string, string[] | string>({ max: 1000 });

/** The dates in a ConfigMap. The next round starts when it changes. */
export async function readHolidays(round: Round, source: HolidaySource, zone: string): Promise<string[]> {
  const { cluster, observer, signal } = round;
  const { namespace, name, key, path } = source;
  const refusal = (type: 'NotFound' | 'InvalidInput', cause: string): KubetideError =>
    new KubetideError(type, describeProblem({ path, message: `the ConfigMap ${namespace}/${name} ${cause}` }));
  const version = await configMapVersion(observer, source);
  if (version === undefined) throw refusal('NotFound', 'does not exist');

  const id = JSON.stringify([cluster.context, namespace, name, key, version, zone, new Date().getUTCFullYear()]);
  const reading = readings.get(id) ?? datesOf(await readConfigMap(cluster, source, { signal }), key, zone);
  readings.set(id, reading);
  if (typeof reading === 'string') throw refusal('InvalidInput', reading);
  return reading;
}

function datesOf(data: ReadonlyMap<string, Buffer>, only: string | undefined, zone: string): string[] | string {
  const entries = [...data].filter(([key]) => key === (only ?? key));
  if (entries.length === 0) return only === undefined ? 'is empty' : `has no key ${only}`;
  const deadline = Date.now() + TIME_LIMIT;
  const dates: string[][] = [];
  for (const [key, bytes] of entries) {
    try {
      const text = decodeText(bytes);
      const isCalendar = /^\s*BEGIN:/i.test(text);
      dates.push(
        isCalendar ? parseHolidays(bytes, zone, Date.now(), Math.max(1, deadline - Date.now())).dates : listed(text),
      );
    } catch (error) {
      return `at ${key}: ${messageOf(error)}`;
    }
  }
  return dates.flat();
}

/** A date on each line. `#` starts a comment. */
function listed(text: string): string[] {
  const lines = text.split('\n').map((line) => line.replace(/#.*/, '').trim());
  return lines.filter((line) => line !== '').map((line) => formatDate(parseDate(line)));
}
