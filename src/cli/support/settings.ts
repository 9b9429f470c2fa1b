import { KubetideError } from '../../domain/errors.ts';
import { settingsSchema, type Settings } from '../../domain/settings.ts';
import { InvalidFields, validate } from '../../domain/validate.ts';

/** The settings that a worker started with these variables would have. */
export function settingsFromEnv(env: NodeJS.ProcessEnv): Settings {
  return readSettings(Object.fromEntries(Object.keys(settingsSchema.shape).map((key) => [key, env[variableOf(key)]])));
}

export function readSettings(flags: Record<string, unknown>): Settings {
  try {
    return validate(settingsSchema, Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== '')));
  } catch (error) {
    if (!(error instanceof InvalidFields)) throw error;
    const lines = error.problems.map(
      ({ path: [key], message }) => `${flagOf(String(key))} (${variableOf(String(key))}): ${message}`,
    );
    throw new KubetideError('InvalidInput', lines.join('\n'));
  }
}

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

export function variableOf(key: string): string {
  return `KUBETIDE_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
