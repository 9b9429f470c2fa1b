import { setFlagsFromString } from 'node:v8';
import { Option, type Command } from '@commander-js/extra-typings';
import { settingsSchema } from '../domain/settings.ts';
import { examples } from './support/options.ts';
import { flagOf, readSettings, variableOf } from './support/settings.ts';
import { stopSignal } from './support/signals.ts';

const LOG_LEVELS = { debug: 'DEBUG', info: 'INFO', warn: 'WARN', error: 'ERROR' } as const;

export function define(command: Command): void {
  for (const [key, schema] of Object.entries(settingsSchema.shape)) {
    const fallback: unknown = schema.safeParse(undefined).data;
    const shown = typeof fallback === 'string' || typeof fallback === 'number' ? ` (default: ${fallback})` : '';
    // A switch may have a value too, so that its variable can say false.
    const value = typeof fallback === 'boolean' ? '[value]' : '<value>';
    command.addOption(new Option(`${flagOf(key)} ${value}`, `${schema.description}${shown}`).env(variableOf(key)));
  }
  command
    .addOption(
      new Option('--log-level <level>', 'the least severe level that is logged')
        .choices(['debug', 'info', 'warn', 'error'] as const)
        .default('info' as const)
        .env('KUBETIDE_LOG_LEVEL'),
    )
    .addHelpText(
      'after',
      examples(
        'kubetide worker',
        'kubetide worker --contexts "dev-*" --max-replicas 200 --protected-namespaces payments',
      ),
    )
    .action(async ({ logLevel, ...flags }) => {
      const settings = readSettings(flags);
      // By default V8 lets garbage grow to three times the live heap, which no container's limit allows for.
      setFlagsFromString('--heap-growing-percent=50');
      // Loading modules would leave the young generation at its largest for good. Only real work should grow it.
      setFlagsFromString('--semi-space-growth-factor=1');
      const onReady = (): void => setFlagsFromString('--semi-space-growth-factor=2');
      const signal = stopSignal();
      const [{ runWorker }, { logAsJson }] = await Promise.all([import('../worker.ts'), import('../worker/log.ts')]);
      const stopLogging = logAsJson(LOG_LEVELS[logLevel]);
      await runWorker({ settings, env: process.env, signal, onReady })
        .catch((error: unknown) => {
          if (!signal.aborted) throw error;
        })
        .finally(stopLogging);
    });
}
