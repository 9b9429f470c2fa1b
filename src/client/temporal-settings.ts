import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { KubetideError, messageOf } from '../domain/errors.ts';

export interface TemporalSettings {
  namespace: string;
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
}

/** From the standard `TEMPORAL_*` variables and profiles, with the `temporal` command's defaults. */
export function temporalSettings(env: NodeJS.ProcessEnv): TemporalSettings {
  const { namespace, connectionOptions } = configOf(env);
  const address = connectionOptions.address ?? 'localhost:7233';
  return { namespace: namespace ?? 'default', connection: { ...connectionOptions, address } };
}

/** Whether a variable or a profile says anything about where Temporal is. */
export function isTemporalConfigured(env: NodeJS.ProcessEnv): boolean {
  const { namespace, connectionOptions } = configOf(env);
  return (namespace ?? connectionOptions.address ?? connectionOptions.apiKey) !== undefined;
}

function configOf(env: NodeJS.ProcessEnv): ClientConnectConfig {
  const set = Object.entries(env).flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  try {
    return load(Object.fromEntries(set));
  } catch (error) {
    throw new KubetideError('InvalidInput', `the Temporal settings cannot be read: ${messageOf(error)}`);
  }
}

function load(overrideEnvVars: Record<string, string>): ClientConnectConfig {
  try {
    return loadClientConnectConfig({ overrideEnvVars });
  } catch (error) {
    // The loader trips over a file that has no profile.
    if (!(error instanceof TypeError) || overrideEnvVars['TEMPORAL_PROFILE'] !== undefined) throw error;
    return loadClientConnectConfig({ overrideEnvVars, disableFile: true });
  }
}
