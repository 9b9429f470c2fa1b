import { InvalidArgumentError, Option, type Command } from '@commander-js/extra-typings';
import { Prometheus } from '../../adapters/prometheus/prometheus.ts';
import { readSavings } from '../../adapters/prometheus/savings.ts';
import { parseInstant } from '../../domain/calendar/zone.ts';
import { DAY, parseDuration, SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { isLabelKey } from '../../domain/labels.ts';
import { reportOf } from '../../domain/savings/report.ts';
import { durationText } from '../support/flags.ts';
import { examples, parsedBy } from '../support/options.ts';
import { print } from '../support/output.ts';
import { readSettings } from '../support/settings.ts';
import { localZone } from '../support/time.ts';
import { addPriceOptions, pricesOf } from './prices.ts';
import { caveats, savingsCsv, savingsLines } from './render.ts';

const LONGEST_DAYS = 400;

const instant = parsedBy((text) => parseInstant(text, localZone()));

export function define(command: Command): void {
  command
    .option('--since <duration>', 'how far back to look', durationText, '30d')
    .addOption(new Option('--from <time>', 'the start, in place of --since').argParser(instant).conflicts('since'))
    .option('--to <time>', 'the end, which is not included (default: now)', instant)
    .option('--group-by <name>', 'namespace, cluster, or a label such as team', groupName, 'namespace')
    .option('--context <name>', 'only these contexts, as names or globs with commas')
    .option('-n, --namespace <name>', 'only this namespace, or a glob')
    .addOption(
      new Option('--prometheus-url <url>', 'the Prometheus that scrapes the workers').env('KUBETIDE_PROMETHEUS_URL'),
    )
    .addOption(
      new Option('--prometheus-ca-file <path>', 'its certificate authority').env('KUBETIDE_PROMETHEUS_CA_FILE'),
    )
    .addOption(
      new Option('--prometheus-token-file <path>', 'a file with a bearer token').env('KUBETIDE_PROMETHEUS_TOKEN_FILE'),
    )
    .addOption(
      new Option('--prometheus-headers-file <path>', 'a file with more headers').env(
        'KUBETIDE_PROMETHEUS_HEADERS_FILE',
      ),
    )
    .addOption(
      new Option('-o, --output <format>', 'print data instead of text').choices(['csv', 'json', 'yaml'] as const),
    )
    .addHelpText(
      'after',
      examples(
        'kubetide savings --since 30d --prometheus-url http://localhost:9090',
        'kubetide savings --group-by team --cpu-price 0.04 --memory-price 0.005 --currency EUR',
        'kubetide savings --from 2027-01-01 --to 2027-02-01 -o csv > january.csv',
      ),
    )
    .action(async ({ groupBy, context, namespace, output, ...flags }) => {
      const { prometheusUrl, prometheusCaFile, prometheusTokenFile, prometheusHeadersFile } = flags;
      const settings = readSettings({ prometheusUrl, prometheusCaFile, prometheusTokenFile, prometheusHeadersFile });
      if (settings.prometheusUrl === undefined)
        throw new KubetideError('InvalidInput', 'say which Prometheus scrapes the workers, with --prometheus-url');
      if (namespace === '') throw new KubetideError('InvalidInput', '-n is empty; leave it out for every namespace');

      const recorded = await readSavings(new Prometheus(settings), ...periodOf(flags, Date.now()));
      const clusters = context?.split(',').map((glob) => glob.trim());
      const report = reportOf(recorded, { groupBy, clusters, namespace, prices: pricesOf(command) });
      if (output !== 'csv') return print(report, output, () => savingsLines(report));
      process.stdout.write(savingsCsv(report));
      console.error(caveats(report).join('\n'));
    });
  addPriceOptions(command);
}

function groupName(text: string): string {
  if (isLabelKey(text.trim())) return text.trim();
  throw new InvalidArgumentError('It must be namespace, cluster, or the key of a label.');
}

/** The future has no data, and would only lower the coverage. */
function periodOf(flags: { since: string; from?: number; to?: number }, now: number): [number, number] {
  const to = Math.min(flags.to ?? now, now);
  const from = flags.from ?? to - parseDuration(flags.since);
  if (to - from < SECOND)
    throw new KubetideError('InvalidInput', 'the period must begin in the past, and before its end');
  if (to - from > LONGEST_DAYS * DAY)
    throw new KubetideError('InvalidInput', `the period may be at most ${LONGEST_DAYS} days long`);
  return [from, to];
}
