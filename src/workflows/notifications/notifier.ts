import { condition, ParentClosePolicy, startChild, uuid4 } from '@temporalio/workflow';
import { SECOND } from '../../domain/duration.ts';
import type { Dispatch, Notice } from '../../domain/notifications/notice.ts';
import type { Byline } from '../../domain/notifications/owners.ts';
import {
  contentOf,
  problemsOfPass,
  stillTold,
  untold,
  type Problem,
  type Told,
} from '../../domain/notifications/problems.ts';
import { fitting } from '../../domain/payload.ts';
import { markdownText } from '../../domain/text.ts';
import type { ClusterRef } from '../../domain/where.ts';
import type { Reconcilers } from '../holds/reconcilers.ts';
import { locally, short } from '../support/calls.ts';

/** What continue-as-new carries: what was told, by topic. */
export type CarriedNotices = Array<[string, Told]>;

/** Who has the news, and where it should go. */
export interface Sender {
  byline: Byline;
  channel?: string;
  cluster?: ClusterRef;
  /** How many more problems there are than were listed. */
  unlisted?: number;
}

interface Topic {
  told: Told;
  problems: readonly Problem[];
  isWaiting?: boolean;
}

/** A failure that a retry may cure is told only if it lasts this long. */
const PATIENCE = 30 * SECOND;
const CARRIED_BYTES = 100_000;

/** Sends a workflow's notices, and tells each problem once. Nothing in it waits for a receiver. */
export class Notifier {
  readonly #topics = new Map<string, Topic>();
  #starting = 0;

  /** A run must not end before this holds, or a notice would be lost. */
  get isIdle(): boolean {
    return this.#starting === 0;
  }

  get carried(): CarriedNotices {
    const topics = [...this.#topics].filter(([, { told }]) => told.length > 0);
    return topics.map(([name, { told }]) => [name, fitting(told, CARRIED_BYTES / topics.length)]);
  }

  inherit(carried: CarriedNotices): void {
    for (const [name, told] of carried) this.#topics.set(name, { told, problems: [] });
  }

  /** These are all the problems of one kind in the sender's cluster now. The new ones make one notice. */
  report(kind: string, problems: readonly Problem[], sender: Sender): void {
    const topic = this.#topicOf(kind, sender);
    topic.problems = problems;
    topic.told = stillTold(topic.told, problems, Date.now());
    const news = untold(topic.told, problems);
    if (news.some(({ isPassing }) => !isPassing)) this.#tell(topic, sender);
    else if (news.length > 0 && !topic.isWaiting) void this.#tellIfLasting(topic, sender);
  }

  /** The failures and contests of each cluster's latest pass. */
  reportPasses({ clusters, progress }: Reconcilers, sender: Sender): void {
    for (const { cluster: context, targets, problems, counts } of progress) {
      const found = problemsOfPass(targets, problems);
      const unlisted = counts.failed + counts.contested + problems.length - found.length;
      this.report('pass', found, { ...sender, cluster: clusters.find((one) => one.context === context), unlisted });
    }
  }

  /** Another notice has named these problems. */
  markTold(kind: string, problems: readonly Problem[], sender: Sender): void {
    this.#topicOf(kind, sender).told.push(...problems.map(({ key }): Told[number] => [key, null]));
  }

  send(notice: Notice, { channel, cluster }: Pick<Sender, 'channel' | 'cluster'>): void {
    this.#starting++;
    void start({ notice, channel, cluster }).finally(() => this.#starting--);
  }

  #topicOf(kind: string, { cluster }: Sender): Topic {
    const name = `${kind} ${cluster?.context ?? ''}`;
    const topic = this.#topics.get(name) ?? { told: [], problems: [] };
    this.#topics.set(name, topic);
    return topic;
  }

  #tell(topic: Topic, sender: Sender): void {
    const news = untold(topic.told, topic.problems);
    topic.told.push(...news.map(({ key }): Told[number] => [key, null]));
    this.send({ ...sender.byline, ...contentOf(news, sender.unlisted), cluster: sender.cluster?.context }, sender);
  }

  async #tellIfLasting(topic: Topic, sender: Sender): Promise<void> {
    topic.isWaiting = true;
    const isGone = (): boolean => untold(topic.told, topic.problems).length === 0;
    await condition(isGone, PATIENCE, { summary: 'See whether a failure lasts' });
    topic.isWaiting = false;
    if (!isGone()) this.#tell(topic, sender);
  }
}

async function start(dispatch: Dispatch): Promise<void> {
  if (!(await locally('Look for channels').canNotify(null))) return;
  const { type, owner } = dispatch.notice;
  await startChild('notify', {
    workflowId: `notify/${type}/${uuid4()}`,
    args: [dispatch],
    parentClosePolicy: ParentClosePolicy.ABANDON,
    staticSummary: short(`Tell of ${markdownText(owner)}`),
  });
}
