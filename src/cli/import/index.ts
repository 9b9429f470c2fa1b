import { Option, type Command } from '@commander-js/extra-typings';
import { findZone } from '../../domain/calendar/zone.ts';
import { KubetideError } from '../../domain/errors.ts';
import { DOWNSCALER_KINDS } from '../../domain/import/downscaler.ts';
import { importPolicies } from '../../domain/import/import.ts';
import { namespaceSchema } from '../../domain/names.ts';
import { validate } from '../../domain/validate.ts';
import { EXIT } from '../support/exit.ts';
import { allNamespacesOption, scopeFrom } from '../support/flags.ts';
import { collect, examples, outputOption, parsedBy, wholeNumber } from '../support/options.ts';
import { withOwnClusters } from '../support/own-clusters.ts';
import { print, warn } from '../support/output.ts';
import { readCluster, readFiles } from './read.ts';
import { renderImport } from './render.ts';

export function define(command: Command): void {
  command
    .option('-f, --filename <path>', 'read a file, a folder or - instead of a cluster; may be repeated', collect)
    .option(
      '-n, --namespace <name>',
      'the namespace to read; with -f, that of objects that name none',
      parsedBy((text) => validate(namespaceSchema, text)),
    )
    .addOption(allNamespacesOption().conflicts('filename'))
    .option('--context <name>', 'a context of your own kubeconfig; the targets name it as their cluster')
    .addOption(outputOption())
    .optionsGroup("The downscaler's own settings:")
    .addOption(
      new Option('--downscaler <which>', 'py-kube-downscaler or GoKubeDownscaler').choices(['py', 'go'] as const),
    )
    .option('--include-resources <kinds>', 'what follows its namespace (default: deployments)', parsedBy(kindsOf))
    .option('--default-uptime <spans>', 'its DEFAULT_UPTIME')
    .option('--default-downtime <spans>', 'its DEFAULT_DOWNTIME')
    .option('--downtime-replicas <count>', 'its DOWNTIME_REPLICAS (default: 0)', wholeNumber)
    .option('--default-time-zone <zone>', 'its DEFAULT_TIMEZONE', parsedBy(findZone))
    .addHelpText(
      'after',
      examples(
        'kubetide import -f manifests/ > policies.yaml',
        'kubetide import -n shop --include-resources deployments,statefulsets',
        'kubetide import -A --context staging --default-uptime "Mon-Fri 07:30-20:30 Europe/Berlin"',
      ),
    )
    .action(async (flags) => {
      const { filename, namespace, context, includeResources: kinds = ['Deployment'], output } = flags;
      const reads = filename
        ? [await readFiles(filename, namespace)]
        : await withOwnClusters({ cluster: context }, (cluster) => readCluster(cluster, scopeFrom(flags) || undefined));
      const objects = reads.flatMap((read) => read.objects);
      const imported = importPolicies(objects, { ...flags, kinds, cluster: context, now: Date.now() });
      const { policies, omissions } = imported;
      omissions.unshift(...reads.flatMap((read) => read.omissions));
      if (policies.length + omissions.length === 0) {
        const wanted = 'a downscaler schedule, a KEDA cron trigger or a SleepInfo';
        throw new KubetideError('NotFound', `nothing to import: of ${objects.length} objects, none has ${wanted}`);
      }

      print(imported, output, () => [renderImport(imported).trimEnd()]);
      for (const { object, message } of omissions) warn(`${object}: ${message}`);
      if (omissions.length > 0) process.exitCode = policies.length > 0 ? EXIT.partlyDone : EXIT.failed;
    });
}

function kindsOf(list: string): string[] {
  const kinds = list.split(',').map((name) => {
    const kind = DOWNSCALER_KINDS.get(name.trim().toLowerCase());
    if (kind !== undefined) return kind;
    throw new Error(`Policies cannot scale "${name}". Choose from ${[...DOWNSCALER_KINDS.keys()].join(', ')}.`);
  });
  return [...new Set(kinds)];
}
