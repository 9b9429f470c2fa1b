import { Client, Connection } from '@temporalio/client';
import { Autoscalers } from './client/autoscalers.ts';
import { Agents } from './client/agents.ts';
import { Schedules } from './client/schedules.ts';
import { Workflows } from './client/workflows.ts';
import { KubetideError, messageOf } from './domain/errors.ts';
import { DEFAULT_TASK_QUEUE } from './domain/settings.ts';
import { temporalSettings } from './temporal-settings.ts';

export interface ConnectOptions {
  /** Where `TEMPORAL_*` and `KUBETIDE_TASK_QUEUE` are read. */
  env?: Record<string, string | undefined>;
}

/** kubetide for programs. Every failure is a `KubetideError`. */
export class Kubetide {
  /** @internal */
  readonly workflows: Workflows;
  readonly autoscalers: Autoscalers;
  readonly agents: Agents;
  readonly schedules: Schedules;

  constructor(temporal: Client, { taskQueue = DEFAULT_TASK_QUEUE }: { taskQueue?: string } = {}) {
    this.workflows = new Workflows(temporal, taskQueue);
    this.autoscalers = new Autoscalers(this.workflows);
    this.agents = new Agents(this.workflows);
    this.schedules = new Schedules(this.workflows);
  }

  /** Connects as the `temporal` command would. */
  static async connect({ env = process.env }: ConnectOptions = {}): Promise<Kubetide> {
    const { namespace, connection: options } = temporalSettings(env);
    try {
      const connection = await Connection.connect({ ...options, connectTimeout: '4s' });
      return new Kubetide(new Client({ connection, namespace }), {
        taskQueue: env['KUBETIDE_TASK_QUEUE'] || undefined,
      });
    } catch (error) {
      const message = `Temporal does not answer at ${options.address} (TEMPORAL_ADDRESS): ${messageOf(error)}`;
      throw new KubetideError('Unavailable', message, { cause: error });
    }
  }

  /** Closes the connection to Temporal. */
  close(): Promise<void> {
    return this.workflows.temporal.connection.close();
  }
}
