import { attributionFields } from '../../domain/attribution.ts';
import { unlessNotFound } from '../../domain/errors.ts';
import { requestDetails } from '../../domain/markdown.ts';
import type { ScheduleListing } from '../../domain/schedules/listing.ts';
import { scheduleOptionsSchema } from '../../domain/schedules/options.ts';
import type { SchedulesStatus } from '../../domain/schedules/status.ts';
import { markdownText } from '../../domain/text.ts';
import { validate } from '../../domain/validate.ts';
import type { Where } from '../../domain/where.ts';
import type { ListSchedulesInput } from '../../workflows/schedules/list.ts';
import type { ScalingSchedulesInput } from '../../workflows/schedules/workflow.ts';
import type { Workflows } from '../support/workflows.ts';
import { configureUpdate, schedulesStatusQuery } from '../../workflows/schedules/messages.ts';

/** Zalando's ScalingSchedule and ClusterScalingSchedule resources, one cluster at a time. */
export class Schedules {
  readonly #workflows: Workflows;

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  /** Starts a cluster's controller, or replaces the options of the one that runs. An option left out has its default. */
  async start({ cluster, clientset, clusters, ...given }: ScalingSchedulesInput = {}): Promise<SchedulesStatus> {
    const message = validate(scheduleOptionsSchema.extend(attributionFields), given);
    const context = await this.#workflows.contextOf({ cluster, clientset, clusters });
    const start = {
      type: 'scalingSchedules',
      id: schedulesId(context),
      input: { clientset: context, ...message },
      summary: `Follow the scaling schedules of ${markdownText(context)}`,
      details: requestDetails(message),
    };
    return this.#workflows.updateWithStart(start, configureUpdate, message, 'withdraw');
  }

  /** Stops a cluster's controller, and leaves every size and status as it is. */
  async stop(where: Where = {}): Promise<{ cluster: string }> {
    const cluster = await this.#workflows.contextOf(where);
    await this.#workflows.stop(schedulesId(cluster));
    return { cluster };
  }

  /** Fails with `NotFound` if the cluster's controller is not running. */
  async status(where: Where = {}): Promise<SchedulesStatus> {
    return this.#workflows.query(schedulesId(await this.#workflows.contextOf(where)), schedulesStatusQuery);
  }

  /** An option left out is the running controller's, or else has its default. */
  async list(query: ListSchedulesInput = {}): Promise<ScheduleListing> {
    const running = await this.status(query).catch(unlessNotFound);
    const given = Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined));
    const input = { ...running?.options, ...given };
    return this.#workflows.run({ type: 'listSchedules', id: 'list-schedules', input, summary: 'List the schedules' });
  }
}

function schedulesId(context: string): string {
  return `schedules/${context}`;
}
