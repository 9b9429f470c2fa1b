import type { Removed, Stored } from '../../kube/autoscaler/store.ts';
import type { DecisionPreview } from '../../kube/autoscaler/explain.ts';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import type { BcsApplication, BcsDeployment, BcsTaskGroup } from '../../domain/autoscaler/bcs.ts';
import type { LoopStatus } from '../../domain/autoscaler/loop.ts';
import {
  autoscalerWorkflowId,
  keyOf,
  READ_WORKFLOW_PREFIX,
  type AutoscalerName,
} from '../../domain/autoscaler/names.ts';
import { checkTiming, optionFields } from '../../domain/autoscaler/options.ts';
import type { Page } from '../../domain/autoscaler/page.ts';
import type { Autoscaler } from '../../domain/autoscaler/record.ts';
import type { AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { unlessNotFound } from '../../domain/errors.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { markdownText } from '../../domain/text.ts';
import { fields, validate } from '../../domain/validate.ts';
import type { Where } from '../../domain/where.ts';
import type { Operation, RequestOf, ResultOf } from '../../workflows/autoscaler/store.ts';
import type { AutoscalerInput } from '../../workflows/autoscaler/workflow.ts';
import type { Workflows } from '../support/workflows.ts';
import { configureUpdate, loopStatusQuery } from '../../workflows/autoscaler/messages.ts';

export interface AutoscalerRef extends Where, AutoscalerName {}

export interface AutoscalerExplanation extends DecisionPreview {
  /** What the loop remembers of this autoscaler. Absent if the loop is not running. */
  loop?: { block?: LoopStatus['blocked'][number]; recent: LoopStatus['recent'] };
}

const EDITS: readonly Operation[] = ['storeAutoscaler', 'updateAutoscaler', 'deleteAutoscaler'];

/** The metric autoscaler of one cluster at a time: its loop, and the records that the loop acts on. */
export class Autoscalers {
  readonly #workflows: Workflows;

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  /** Starts a cluster's loop, or replaces the options of the one that runs. An option left out has its default. */
  async start({ cluster, clientset, clusters, ...given }: AutoscalerInput = {}): Promise<LoopStatus> {
    const message = validate(fields({ ...optionFields, ...attributionFields }), given);
    checkTiming(message);
    const context = await this.#workflows.contextOf({ cluster, clientset, clusters });
    const start = {
      type: 'autoscaler',
      id: autoscalerWorkflowId(context),
      input: { clientset: context, ...message },
      summary: `Scale workloads on their metrics, in ${markdownText(context)}`,
      details: requestDetails(message),
    };
    return this.#workflows.updateWithStart(start, configureUpdate, message, 'withdraw');
  }

  /** Stops a cluster's loop once its scales in progress are done. Every size stays as it is. */
  async stop(where: Where = {}): Promise<{ cluster: string }> {
    const cluster = await this.#workflows.contextOf(where);
    await this.#workflows.stop(autoscalerWorkflowId(cluster));
    return { cluster };
  }

  /** Fails with `NotFound` if the cluster's loop is not running. */
  async status(where: Where = {}): Promise<LoopStatus> {
    return this.#workflows.query(autoscalerWorkflowId(await this.#workflows.contextOf(where)), loopStatusQuery);
  }

  /** What a pass would decide now, under the options of the running loop, or else the defaults. */
  async explain(query: AutoscalerRef): Promise<AutoscalerExplanation> {
    const status = await this.status(query).catch(unlessNotFound);
    const explanation = await this.#run('explainAutoscaler', { ...query, options: status?.options });
    const isIts = ({ autoscaler }: { autoscaler: string }): boolean => autoscaler === keyOf(query);
    return {
      ...explanation,
      loop: status && { block: status.blocked.find(isIts), recent: status.recent.filter(isIts) },
    };
  }

  /** Without a namespace, all of them. */
  list(query: Where & { namespace?: string } = {}): Promise<Autoscaler[]> {
    return allPages((after) => this.#run('listAutoscalers', { ...query, after }));
  }

  exists(query: AutoscalerRef): Promise<boolean> {
    return this.#run('autoscalerExists', query);
  }

  get(query: AutoscalerRef): Promise<Autoscaler> {
    return this.#run('getAutoscaler', query);
  }

  fetch(query: Where & { uuid: string }): Promise<Autoscaler> {
    return this.#run('fetchAutoscaler', query);
  }

  /** Creates or updates. `namespace` is for a document that names none. A stored status is kept. */
  store(change: Where & Attribution & { document: unknown; namespace?: string; dryRun?: boolean }): Promise<Stored> {
    return this.#run('storeAutoscaler', change);
  }

  /** Replaces the spec, or some fields of the status, of the autoscaler with this uuid and no other. */
  update(
    change: Where & Attribution & { uuid: string; spec?: unknown; status?: Partial<AutoscalerStatus> },
  ): Promise<Autoscaler> {
    return this.#run('updateAutoscaler', change);
  }

  /** The target keeps its size, unless the autoscaler has taken it to zero: it then gets `minInstance`. */
  delete(query: AutoscalerRef, who: Attribution = {}): Promise<Removed> {
    return this.#run('deleteAutoscaler', { ...query, ...who });
  }

  fetchDeployment(query: AutoscalerRef): Promise<BcsDeployment> {
    return this.#run('fetchBcsDeployment', query);
  }

  fetchApplication(query: AutoscalerRef): Promise<BcsApplication> {
    return this.#run('fetchBcsApplication', query);
  }

  listTaskGroups(query: AutoscalerRef & { of: 'deployment' | 'application' }): Promise<BcsTaskGroup[]> {
    return allPages((after) => this.#run('listBcsTaskGroups', { ...query, after }));
  }

  #run<Name extends Operation>(operation: Name, query: Where & RequestOf<Name>): Promise<ResultOf<Name>> {
    const { cluster, clientset, clusters, ...request } = query;
    const input = { cluster, clientset, clusters, operation, request };
    const id = EDITS.includes(operation) ? 'autoscaler-store' : READ_WORKFLOW_PREFIX;
    return this.#workflows.run({ type: 'autoscalerStore', id, input, summary: operation });
  }
}

async function allPages<T>(read: (after?: string) => Promise<Page<T>>): Promise<T[]> {
  const items: T[] = [];
  let after: string | undefined;
  do {
    const page = await read(after);
    items.push(...page.items);
    after = page.next;
  } while (after !== undefined);
  return items;
}
